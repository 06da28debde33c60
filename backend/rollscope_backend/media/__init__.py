"""An episode's video, frames and exports: what to render, where it runs, and keeping the result."""
