//! Tests of the product as users run it. One binary, so that it links once.
mod demo;
mod receiver;
