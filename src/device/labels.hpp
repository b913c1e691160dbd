#pragma once

#include <memory>

#include "report/labels.hpp"

namespace warpcheck::device {

// The labels of each launch that this thread makes from now on. They may be null.
void label_launches(std::shared_ptr<const report::LaunchLabels> labels);
std::shared_ptr<const report::LaunchLabels> labels_for_launch();

}  // namespace warpcheck::device
