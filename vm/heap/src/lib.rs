//! The Java heap: object layout, allocation and a generational collector on MMTk.
