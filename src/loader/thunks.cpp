#include "loader/thunks.hpp"

#include <sys/mman.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include "loader/refusal.hpp"

namespace warpcheck::loader {
namespace {

struct Thunk {
#if defined(__x86_64__)
  // mov rdi, [argument]; jmp [function]
  std::array<uint8_t, 16> code{0x48, 0x8B, 0x3D, 9, 0, 0, 0, 0xFF, 0x25, 11, 0, 0, 0};
#elif defined(__aarch64__)
  // ldr x0, argument; ldr x16, function; br x16
  std::array<uint32_t, 4> code{0x58000080, 0x580000B0, 0xD61F0200};
#endif
  const void* argument;
  void (*function)(const void*);
};

}  // namespace

std::vector<const void*> thunks_to(void (*function)(const void*), std::span<const void* const> arguments) {
  if (arguments.empty()) return {};
  const auto require_success = [](bool has_succeeded) {
    if (has_succeeded) return;
    refuse(std::string("a library's calls cannot be redirected: ") + std::strerror(errno),
           "allow the program to make executable memory");
  };
  const size_t size = arguments.size() * sizeof(Thunk);
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require_success(pages != MAP_FAILED);
  std::vector<const void*> thunks;
  for (auto* next = static_cast<Thunk*>(pages); const void* argument : arguments)
    thunks.push_back(new (next++) Thunk{.argument = argument, .function = function});
  require_success(mprotect(pages, size, PROT_READ | PROT_EXEC) == 0);
  __builtin___clear_cache(static_cast<char*>(pages), static_cast<char*>(pages) + size);
  return thunks;
}

}  // namespace warpcheck::loader
