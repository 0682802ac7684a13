"""The kernels behind the fast networks: C++ for a CPU and Triton for a GPU."""
