// How a program's own allocator, or a framework's, divides an allocation.
#pragma once

#include <cstddef>

namespace warpcheck::gpu {

enum class Divider : bool { framework, program };

// A piece that starts where a live one does takes its place.
void mark_allocated(Divider divider, const void* pointer, size_t size, const char* name = nullptr);
void mark_freed(const void* pointer);

}  // namespace warpcheck::gpu
