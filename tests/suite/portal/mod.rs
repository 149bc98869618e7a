//! The pages, driven as a browser without JavaScript would.

mod cases;
mod comparisons;
mod releases;
mod review;
