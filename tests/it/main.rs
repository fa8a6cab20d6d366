//! Tests of the product as users run it. One binary, so that it links once.
mod receiver;
mod demo;
