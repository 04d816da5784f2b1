//! Stackful continuations on guarded, pooled stacks.
