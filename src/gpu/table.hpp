// The table of all memory, in which kernels look up the pointers whose origin their code does not show. It
// lies in host memory, so that it can change at once. Kernels first try a copy in device memory.
#pragma once

#include <unordered_map>

#include "gpu/shared_pages.hpp"
#include "rewrite/layout.hpp"

namespace warpcheck::gpu {

class Table {
 public:
  // For the current context. Throws DriverError.
  Table();

  // Covers the range with one entry.
  void set(uint64_t start, uint64_t end, rewrite::TableEntry::State state, uint64_t next_launch);
  // Once it is, every address passes.
  bool has_overflowed() const { return has_overflowed_; }

  uint64_t address() const { return pages_.on_device(header_); }
  uint64_t mirror() const { return mirror_; }

  struct Copy {
    // The call may block, so it is made with no lock.
    void issue(CUstream stream) const;

    CUdeviceptr to = 0;
    const void* from = nullptr;
    size_t size = 0;  // 0 if the stream has seen the table as it is.
  };
  // What brings the mirror up to date for the next work on a stream.
  Copy copy_for(CUstream stream);

 private:
  static constexpr size_t kSize = size_t{8} << 20;
  static constexpr size_t kMostEntries = (kSize - sizeof(rewrite::TableHeader)) / sizeof(rewrite::TableEntry);

  rewrite::TableEntry* entries() const { return reinterpret_cast<rewrite::TableEntry*>(header_ + 1); }
  void overflow();
  void splice(rewrite::TableEntry entry);

  SharedPages pages_{kSize};
  rewrite::TableHeader* header_ = pages_.host<rewrite::TableHeader>();
  CUdeviceptr mirror_ = 0;
  bool has_overflowed_ = false;
  std::unordered_map<CUstream, uint64_t> copied_versions_;
};

}  // namespace warpcheck::gpu
