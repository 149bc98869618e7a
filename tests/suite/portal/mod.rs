//! The pages, driven as a browser without JavaScript would.

mod cases;
mod comparisons;
mod datasets;
mod releases;
mod review;
