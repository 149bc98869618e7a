//! The pages, driven as a browser without JavaScript would.

mod cases;
mod compare;
mod comparisons;
mod datasets;
mod plain_words;
mod releases;
mod review;
