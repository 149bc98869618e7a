//! Every test that goes through the real router, a real database and a provider on loopback, in one binary.

mod support;

mod api;
mod case_pages;
mod cases;
#[cfg(unix)]
mod cloud_cli;
mod compare;
mod connections;
mod contract;
mod definitions;
mod demo;
mod exports;
#[cfg(target_os = "linux")]
mod faults;
mod gateway;
mod operations;
mod permissions;
mod portal_comparisons;
mod portal_releases;
mod portal_review;
mod provider_calls;
mod running;
mod teams;
