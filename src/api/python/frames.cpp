// Frameworks call CUDA with the interpreter's lock released, and taking it there could deadlock. So a thread
// reads its own frames straight from memory, as profilers do. They cannot change while it is in a call.
#include <link.h>

#include <cstring>
#include <mutex>
#include <unordered_map>

#include "api/python/interpreter.hpp"
#include "detect/reporter.hpp"
#include "loader/script_frames.hpp"

namespace warpcheck::python {
namespace {

// Offsets in CPython's structures, which hold for every 64-bit build of a version that has the usual ABI.
struct FrameLayout {
  std::string_view version;
  int thread_to_frame;
  int then_to_frame;  // Where that leads first to a _PyCFrame; otherwise negative.
  int frame_to_caller;
  int frame_to_code;
  int frame_to_instruction;
  int code_to_instructions;  // 0 where a frame has the index of its instruction, and not the address.
  int frame_to_owner;
  int code_to_file;  // The name follows it.
};

constexpr auto kFrameLayouts = std::to_array<FrameLayout>({
    {"3.10.", 24, -1, 24, 32, 96, 0, 0, 104},
    {"3.11.", 56, 8, 48, 32, 56, 184, 69, 112},
    {"3.12.", 56, 0, 8, 0, 56, 192, 70, 112},
    {"3.13.", 72, -1, 8, 0, 56, 200, 70, 112},
    {"3.14.", 72, -1, 8, 0, 56, 208, 74, 112},
});

template <class Field = const std::byte*>
Field field_at(const std::byte* object, int offset) {
  Field field;
  std::memcpy(static_cast<void*>(&field), object + offset, sizeof field);
  return field;
}

class FrameReader {
 public:
  explicit FrameReader(const FrameLayout& layout) : layout_(layout) {}

  // The program's own innermost frames, or else the innermost of all.
  std::vector<void*> frames() {
    constexpr size_t kMostFrames = 8;
    constexpr uint8_t kOwnedByInterpreter = 3;  // Such a frame has no code.
    const std::byte* thread = is_initialized_() != 0 ? this_thread_() : nullptr;
    const std::byte* frame = thread != nullptr ? field_at(thread, layout_.thread_to_frame) : nullptr;
    if (frame != nullptr && layout_.then_to_frame >= 0) frame = field_at(frame, layout_.then_to_frame);
    std::vector<void*> frames;
    void* innermost = nullptr;
    const std::lock_guard lock(mutex_);
    for (; frame != nullptr && frames.size() < kMostFrames;
         frame = field_at(frame, layout_.frame_to_caller)) {
      if (layout_.frame_to_owner != 0 &&
          field_at<uint8_t>(frame, layout_.frame_to_owner) >= kOwnedByInterpreter)
        continue;
      const Line& line = line_of(frame);
      if (innermost == nullptr) innermost = line.address;
      if (!line.is_folded) frames.push_back(line.address);
    }
    if (frames.empty() && innermost != nullptr) frames.push_back(innermost);
    return frames;
  }

 private:
  struct Line {
    void* address = nullptr;
    bool is_folded = false;
  };

  const Line& line_of(const std::byte* frame) {
    const std::byte* code = field_at(frame, layout_.frame_to_code);
    const std::byte* file = field_at(code, layout_.code_to_file);
    const std::byte* name = field_at(code, layout_.code_to_file + 8);
    const int offset = static_cast<int>(
        layout_.code_to_instructions == 0
            ? ptrdiff_t{2} * field_at<int>(frame, layout_.frame_to_instruction)
            : field_at(frame, layout_.frame_to_instruction) - code - layout_.code_to_instructions);
    // Another code object may come to have this address, but hardly with the same two strings.
    using detect::hash_of_pointer;
    Line& line =
        lines_[detect::hash_of(hash_of_pointer(code), hash_of_pointer(file), hash_of_pointer(name), offset)];
    if (line.address != nullptr) return line;
    const report::Frame read{text_of(file), std::max(line_at_(code, offset), 0), text_of(name)};
    return line = {loader::address_for(read),
                   read.file.starts_with("<frozen ") || report::is_folded(read.file)};
  }

  // In UTF-8. Python's own conversion allocates, which needs its lock.
  std::string text_of(const std::byte* string) const {
    constexpr uint32_t kEscapedBytes = 0xDC00;  // Those of a file's name that were not UTF-8.
    std::string text;
    for (ptrdiff_t index = 0; index < length_of_(string); ++index) {
      const uint32_t point = character_at_(string, index);
      const int more = point < 0x80 || (point & ~0xFFU) == kEscapedBytes ? 0
                       : point < 0x800                                   ? 1
                       : point < 0x10000                                 ? 2
                                                                         : 3;
      text += static_cast<char>(more == 0 ? point : (0xFF80U >> more) | point >> (6 * more));
      for (int rest = more - 1; rest >= 0; --rest)
        text += static_cast<char>(0x80 | (point >> (6 * rest) & 0x3F));
    }
    return text;
  }

  const FrameLayout& layout_;
  int (*is_initialized_)() = python_function<int()>("Py_IsInitialized");
  const std::byte* (*this_thread_)() = python_function<const std::byte*()>("PyGILState_GetThisThreadState");
  int (*line_at_)(const void*, int) = python_function<int(const void*, int)>("PyCode_Addr2Line");
  ptrdiff_t (*length_of_)(const void*) = python_function<ptrdiff_t(const void*)>("PyUnicode_GetLength");
  uint32_t (*character_at_)(const void*, ptrdiff_t) =
      python_function<uint32_t(const void*, ptrdiff_t)>("PyUnicode_ReadChar");
  std::mutex mutex_;
  std::unordered_map<uint64_t, Line> lines_;
};

FrameReader* frame_reader;

// Debugging builds and those with no global lock have flags, and other layouts.
bool has_usual_abi() {
  void* flags = python_function<void*(const char*)>("PySys_GetObject")("abiflags");
  return flags != nullptr && python_function<ptrdiff_t(void*)>("PyUnicode_GetLength")(flags) == 0;
}

void fold_standard_library() {
  const auto import = python_function<void*(const char*)>("PyImport_ImportModule");
  void* file =
      python_function<void*(void*, const char*)>("PyObject_GetAttrString")(import("encodings"), "__file__");
  const char* path =
      file != nullptr ? python_function<const char*(void*)>("PyUnicode_AsUTF8")(file) : nullptr;
  if (path == nullptr) return python_function<void()>("PyErr_Clear")();
  report::fold_frames_under(std::filesystem::path(path).parent_path().parent_path() / "");
}

}  // namespace

void follow_python_frames() {
  const auto get_version = python_function<const char*()>("Py_GetVersion");
  const std::string_view version = get_version();
  const auto* layout = std::ranges::find_if(
      kFrameLayouts, [&](const FrameLayout& some) { return version.starts_with(some.version); });
  dl_find_object object{};
  if (layout == kFrameLayouts.end() || !has_usual_abi() ||
      _dl_find_object(reinterpret_cast<void*>(get_version), &object) != 0)
    return;
  fold_standard_library();
  frame_reader = new FrameReader(*layout);
  loader::interpreter = {reinterpret_cast<uintptr_t>(object.dlfo_map_start),
                         reinterpret_cast<uintptr_t>(object.dlfo_map_end),
                         [] { return frame_reader->frames(); }};
}

}  // namespace warpcheck::python
