// The system cannot use a buffer whose pages trap. So the calls that pass it one borrow it from the device
// first, and then say how much they used.
#pragma once

#include <atomic>
#include <memory>

namespace warpcheck::loader {

class BufferLender {
 public:
  struct Loan {
    void* data;                  // The same bytes, perhaps at another address.
    std::shared_ptr<void> hold;  // Keeps them accessible.
  };

  // It is called for every buffer, even in signal handlers, and so takes no lock.
  virtual bool may_own(const void* data, size_t size) const = 0;
  virtual Loan lend(const void* data, size_t size) = 0;
  virtual void note_used(const void* data, size_t size, bool is_written) = 0;

  static inline std::atomic<BufferLender*> of_process = nullptr;

 protected:
  ~BufferLender() = default;
};

class LentBuffer {
 public:
  LentBuffer(const void* data, size_t size)
      : own_address_(data), lender_(BufferLender::of_process), loan_{const_cast<void*>(data), nullptr} {
    if (lender_ != nullptr && !lender_->may_own(data, size)) lender_ = nullptr;
    if (lender_ != nullptr) loan_ = lender_->lend(data, size);
  }

  void* data() const { return loan_.data; }
  void note_used(size_t size, bool is_written) const {
    if (lender_ != nullptr && size != 0) lender_->note_used(own_address_, size, is_written);
  }

 private:
  const void* own_address_;
  BufferLender* lender_;
  BufferLender::Loan loan_;
};

}  // namespace warpcheck::loader
