//! Tests of the product as users run it. One binary, so that it links once.
mod assembly;
mod calls;
mod critical_path;
mod demo;
mod dialects;
mod emitters;
mod outputs;
mod ownership;
mod properties;
mod receiver;
mod recordings;
mod running;
mod settings;
mod support;
