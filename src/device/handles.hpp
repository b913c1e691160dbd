#pragma once

#include <map>
#include <memory>

#include "device/error.hpp"

namespace warpcheck::device {

// What a program names an object by. It is stored and passed exactly as a pointer is, so an API's functions
// can take one wherever their header has an opaque pointer.
template <class Object>
struct Handle {
  uintptr_t value = 0;

  explicit operator bool() const { return value != 0; }
  auto operator<=>(const Handle&) const = default;
};

using StreamHandle = Handle<struct Stream>;
using EventHandle = Handle<struct Event>;
using PoolHandle = Handle<struct Pool>;
using ArrayHandle = Handle<struct Array>;
using GraphHandle = Handle<struct Graph>;
using NodeHandle = Handle<struct Node>;
using ExecutableHandle = Handle<struct Executable>;

// Objects by their handles. No handle is given out twice, so a stale one is always noticed.
template <class Object>
class Handles {
 public:
  explicit Handles(Error when_unknown = Error::invalid_handle) : when_unknown_(when_unknown) {}

  Handle<Object> add(std::shared_ptr<Object> object) {
    const Handle<Object> handle{next_ += 16};
    objects_[handle] = std::move(object);
    return handle;
  }
  Handle<Object> add(Object object) { return add(std::make_shared<Object>(std::move(object))); }

  bool contains(Handle<Object> handle) const { return objects_.contains(handle); }
  const std::shared_ptr<Object>& share(Handle<Object> handle) const {
    const auto found = objects_.find(handle);
    require(found != objects_.end(), when_unknown_);
    return found->second;
  }
  Object& operator[](Handle<Object> handle) const { return *share(handle); }

  void remove(Handle<Object> handle) { require(objects_.erase(handle) != 0, when_unknown_); }
  // The predicate takes a handle and its object.
  template <class Predicate>
  void remove_if(Predicate predicate) {
    std::erase_if(objects_, [&](const auto& entry) { return predicate(entry.first, *entry.second); });
  }

 private:
  Error when_unknown_;
  uintptr_t next_ = 0x1000;
  std::map<Handle<Object>, std::shared_ptr<Object>> objects_;
};

}  // namespace warpcheck::device
