#include "device/labels.hpp"

#include <utility>

namespace warpcheck::device {
namespace {

// It has no destructor, since programs launch kernels from their own.
thread_local std::shared_ptr<const report::LaunchLabels>* labels_of_thread;

}  // namespace

void label_launches(std::shared_ptr<const report::LaunchLabels> labels) {
  delete std::exchange(labels_of_thread, labels ? new std::shared_ptr(std::move(labels)) : nullptr);
}

std::shared_ptr<const report::LaunchLabels> labels_for_launch() {
  return labels_of_thread != nullptr ? *labels_of_thread : nullptr;
}

}  // namespace warpcheck::device
