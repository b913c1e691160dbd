#pragma once

#include <dlfcn.h>

// The definition of a C library function that this library's own stands in front of.
#define WARPCHECK_NEXT(function) (reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function)))
