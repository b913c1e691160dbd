#include "gpu/source.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "device/device_code.hpp"
#include "ptx/error.hpp"
#include "ptx/fatbin.hpp"

namespace warpcheck::gpu {
namespace {

constexpr std::string_view kFatbinMagic{"\x50\xED\x55\xBA\x01\x00\x10\x00", 8};

bool has_magic(const void* image, std::string_view magic) {
  const auto* start = static_cast<const char*>(image);
  return std::string_view(start, strnlen(start, 4)) == magic.substr(0, 4);
}

// Code for another architecture may take other branches, or other sizes of tile than the host expects.
bool is_source_of_machine_code(const ptx::Image& text, std::span<const ptx::Image> images, int ptx_arch,
                               int device_arch) {
  const ptx::Image* machine_code = ptx::best_machine_code(images, device_arch);
  return text.arch == ptx_arch &&
         (machine_code == nullptr || !machine_code->arch_specific || text.arch_specific);
}

}  // namespace

// The driver has accepted the image, so one that cannot be read here only runs unchecked.
Source::Source(const void* image, bool is_preserved) {
  if (has_magic(image, ELFMAG)) return;
  try {
    for (const void* part : device::fatbins_behind(image)) {
      has_magic(part, kFatbinMagic) ? add_fatbin(ptx::fatbin_at(part), is_preserved)
                                    : add_input(static_cast<const char*>(part));
    }
  } catch (const ptx::Error&) {
    fatbins_.clear();
  }
}

void Source::add_fatbin(std::span<const std::byte> fatbin, bool is_preserved) {
  if (!is_preserved) {
    if (ptx::best_ptx(ptx::images_in(fatbin), 0) == nullptr) return;
    fatbin = *copies_.emplace_back(std::make_shared<std::vector<std::byte>>(fatbin.begin(), fatbin.end()));
  }
  fatbins_.push_back(fatbin);
}

void Source::add_input(std::string_view bytes) {
  size_t at = bytes.find(kFatbinMagic);
  if (at == std::string_view::npos && !bytes.starts_with(ELFMAG)) {
    for (auto& unit : device::code_in(bytes, 0).units) texts_.push_back(std::move(unit.text));
  }
  for (; at != std::string_view::npos; at = bytes.find(kFatbinMagic, at)) {
    const std::span<const std::byte> fatbin = ptx::fatbin_at(&bytes[at]);
    if (fatbin.size() > bytes.size() - at) return;
    add_fatbin(fatbin, false);
    at += fatbin.size();
  }
}

const rewrite::Units& Source::units(int ptx_arch, int device_arch) {
  if (const auto known = units_.find({ptx_arch, device_arch}); known != units_.end()) return known->second;
  rewrite::Units units;
  bool has_other_ptx = false;
  for (const std::string& text : texts_) units.push_back(std::make_shared<rewrite::Unit>(text));
  for (const std::span<const std::byte> fatbin : fatbins_) {
    const std::vector<ptx::Image> images = ptx::images_in(fatbin);
    const ptx::Image* text = ptx::best_ptx(images, ptx_arch);
    if (text == nullptr || text->arch > device_arch) continue;
    // A linked program's kernels are of one architecture, and its libraries may be of older ones.
    if (is_source_of_machine_code(*text, images, ptx_arch, device_arch) ||
        (fatbins_.size() > 1 && text->arch < ptx_arch)) {
      units.push_back(std::make_shared<rewrite::Unit>(ptx::text_of(*text)));
    } else {
      has_other_ptx = true;
    }
  }
  if (units.empty())
    throw ptx::Error(has_other_ptx ? "its PTX is for another architecture than its machine code"
                                   : "it has no PTX");
  return units_[{ptx_arch, device_arch}] = std::move(units);
}

}  // namespace warpcheck::gpu
