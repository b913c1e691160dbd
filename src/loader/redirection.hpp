// Redirects functions of a loaded program or library by overwriting each with a jump. Unlike interposing
// symbols, that also reaches a library which was linked statically.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace warpcheck::loader {

class ObjectFile;

struct LoadedObject {
  std::string path;
  uintptr_t base = 0;
  // It is opened on first use, and then serves every search.
  mutable std::shared_ptr<const ObjectFile> file;
};

struct Function {
  std::string name;
  uintptr_t address = 0;
  size_t size = 0;  // 0 where it is not known.
};

struct Redirection {
  uintptr_t from = 0;
  const void* to = nullptr;
};

// Those that have come since the last call. It must be called from a constructor, since the dynamic linker's
// lock is what keeps other threads out.
std::vector<LoadedObject> newly_loaded_objects();

// From the object's symbol tables. There are none unless it defines a C function called `marker`.
std::vector<Function> functions_in(const LoadedObject& object, std::string_view marker,
                                   bool (*is_wanted)(std::string_view name));

// Where a section of the object is loaded. Stripping leaves the names of sections. Empty if there is no such
// one.
std::string_view section_of(const LoadedObject& object, std::string_view name);

void redirect(const LoadedObject& object, std::span<const Redirection> redirections);

}  // namespace warpcheck::loader
