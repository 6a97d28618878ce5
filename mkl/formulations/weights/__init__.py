"""Weight sets, and the regions that they become once the kernels are known."""
