//! Checks the book's pages and its example store.

mod pages;
