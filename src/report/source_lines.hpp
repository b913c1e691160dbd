#pragma once

#include <memory>
#include <string>
#include <vector>

namespace warpcheck::report {

// The lines of a source file as UTF-8, with no byte order mark and no line ends. A file that cannot be read
// has none. The latest files are kept, since many findings lie in the same few. Callable from any thread.
std::shared_ptr<const std::vector<std::string>> source_lines_of(const std::string& path);

}  // namespace warpcheck::report
