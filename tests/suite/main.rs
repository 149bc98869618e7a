//! Every test that goes through the real router, a real database and a provider on loopback, in one binary.

mod archive;
mod bar;
mod checks;
mod portal;
mod support;

mod api;
mod cases;
#[cfg(unix)]
mod cloud;
mod compare;
mod connections;
mod contract;
mod definitions;
mod demo;
mod exports;
#[cfg(target_os = "linux")]
mod faults;
mod forms;
mod frozen;
mod gateway;
mod judges;
mod logs;
mod operations;
mod permissions;
mod privacy;
mod providers;
mod running;
mod shortlists;
mod teams;
