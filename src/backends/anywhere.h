#pragma once

// Begins the declaration of a function that both the host and a GPU may call.
#ifdef __CUDACC__
#define UNCANNY_ANYWHERE __host__ __device__
#else
#define UNCANNY_ANYWHERE
#endif
