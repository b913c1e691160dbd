// Source that a program gave as a string is saved in the cache, and its PTX is made to name that file. So a
// report can show its lines, even in a later run that loads the PTX from the program's own cache.
#pragma once

#include <map>
#include <string>

namespace warpcheck::compilers {

// By the name that the program gave to each.
using SourceTexts = std::map<std::string, std::string>;

std::string with_saved_sources(std::string_view ptx, const SourceTexts& sources);

// A linker's input does not say which compilation made it, so the latest source of each name stands.
void remember_for_linking(const SourceTexts& sources);
std::string with_remembered_sources(std::string_view ptx);

}  // namespace warpcheck::compilers
