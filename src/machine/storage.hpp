// The bytes behind a range of device addresses. A range can exist without them, and they can outlive it.
#pragma once

#include <cstdint>
#include <memory>

namespace warpcheck::machine {

class Storage {
 public:
  // Memory that a program must write before it reads starts with a pattern, so that a mistake shows.
  enum class Contents : bool { pattern, zeros };

  // Bytes that only the device can reach. Pages cost memory once they are written. Throws std::bad_alloc.
  static std::shared_ptr<Storage> on_device(uint64_t size, Contents contents = Contents::pattern);
  // Makes reserved pages accessible, so that host code finds the bytes at the range's own address. The pages
  // around them stay inaccessible, and so do these once the storage is gone. Throws std::bad_alloc.
  static std::shared_ptr<Storage> in_guarded_pages(uint64_t address, uint64_t size);
  // The same in pages that are accessible already, and stay so.
  static std::shared_ptr<Storage> in_open_pages(uint64_t address, uint64_t size);
  // Whole pages that can be shown in other storage. Throws std::bad_alloc.
  static std::shared_ptr<Storage> mappable(uint64_t size);
  // The program's own memory.
  static std::shared_ptr<Storage> borrowed(void* start);

  // Each guarded storage takes two of the process's mappings, which the system limits.
  static size_t guarded_count();

  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  std::byte* data() const { return data_; }
  // Makes whole pages of it the same memory as the start of mappable storage, or with null, its own again.
  // Throws std::bad_alloc.
  void show(const Storage* source, uint64_t offset, uint64_t size) const;

 protected:
  explicit Storage(std::byte* data) : data_(data) {}

 private:
  std::byte* data_;
};

}  // namespace warpcheck::machine
