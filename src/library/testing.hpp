#pragma once

#include <string>

namespace warpcheck::library {

// Quoted, if a shell needs that.
std::string shell_word(const std::string& word);

// The shell command that runs the current test alone.
std::string command_for_this_test(bool under_warpcheck);

}  // namespace warpcheck::library
