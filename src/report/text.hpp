// The report as a person reads it.
#pragma once

#include "report/finding.hpp"

namespace warpcheck::report {

// What, where, who, which memory, where it came from. Ends with a newline.
std::string render_text(const Finding& finding);

// "app.cu:8": relative to the working directory when the file is under it.
std::string place_of(const Frame& frame);

// "4,036"
std::string grouped(uint64_t number);

// "1 launch", "1,009 elements". The plural defaults to the singular with an "s".
std::string counted(uint64_t number, std::string_view singular, std::string_view plural = {});

}  // namespace warpcheck::report
