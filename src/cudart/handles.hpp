#pragma once

#include <map>
#include <memory>

#include "cudart/call_error.hpp"

namespace warpcheck::cudart {

// Objects that the program names by a handle. None is given out twice, so a stale one is always noticed.
template <class Object, class Handle>
class Handles {
 public:
  explicit Handles(cudaError_t when_unknown = cudaErrorInvalidResourceHandle) : when_unknown_(when_unknown) {}

  Handle add(std::shared_ptr<Object> object) {
    const auto handle = reinterpret_cast<Handle>(next_ += 16);
    objects_[handle] = std::move(object);
    return handle;
  }
  Handle add(Object object) { return add(std::make_shared<Object>(std::move(object))); }

  const std::shared_ptr<Object>& share(Handle handle) const {
    const auto found = objects_.find(handle);
    require(found != objects_.end(), when_unknown_);
    return found->second;
  }
  Object& operator[](Handle handle) const { return *share(handle); }
  void remove(Handle handle) { require(objects_.erase(handle) != 0, when_unknown_); }

  auto begin() const { return objects_.begin(); }
  auto end() const { return objects_.end(); }

 private:
  cudaError_t when_unknown_;
  uintptr_t next_ = 0x1000;
  std::map<Handle, std::shared_ptr<Object>> objects_;
};

}  // namespace warpcheck::cudart
