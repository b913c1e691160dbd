#include "ptx/fatbin.hpp"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <tuple>
#include <utility>

#include "ptx/error.hpp"

namespace warpcheck::ptx {
namespace {

struct FileHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t body_size;
};

struct ImageHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_size;
  uint64_t payload_size;
  uint32_t packed_size;
  uint32_t options_offset;
  uint32_t code_version;
  uint32_t arch;
  uint64_t name;
  uint64_t flags;
  uint64_t reserved;
  uint64_t unpacked_size;
};

constexpr uint32_t kMagic = 0xBA55ED50;
constexpr uint16_t kPtxKind = 1;
constexpr uint16_t kElfKind = 2;
constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kArchSpecificFlags = 0x300000;

void require(bool condition, const char* problem) {
  if (!condition) throw Error(std::string("damaged fat binary: ") + problem);
}

std::span<const std::byte> slice(std::span<const std::byte> bytes, uint64_t offset, uint64_t size) {
  require(offset <= bytes.size() && size <= bytes.size() - offset, "a size reaches past its end");
  return bytes.subspan(offset, size);
}

template <class Header>
Header read(std::span<const std::byte> bytes) {
  Header header;
  std::memcpy(&header, slice(bytes, 0, sizeof header).data(), sizeof header);
  return header;
}

FileHeader file_header(std::span<const std::byte> bytes) {
  const auto header = read<FileHeader>(bytes);
  require(header.magic == kMagic, "wrong magic number");
  return header;
}

Image image_of(const ImageHeader& header, std::span<const std::byte> payload) {
  Image image{.arch = static_cast<int>(header.arch),
              .arch_specific = (header.flags & kArchSpecificFlags) != 0,
              .payload = payload,
              .unpacked_size = payload.size()};
  if (header.kind == kPtxKind) image.format = Image::Format::ptx;
  if (header.kind == kElfKind) image.format = Image::Format::machine_code;
  if ((header.flags & (kLz4Flag | kZstdFlag)) != 0) {
    image.packing = (header.flags & kZstdFlag) != 0 ? Image::Packing::zstd : Image::Packing::lz4;
    image.payload = slice(payload, 0, header.packed_size);
    image.unpacked_size = header.unpacked_size;
  }
  return image;
}

// The header may point to the position and the size of the options, which lie within it too.
std::string_view options_in(std::span<const std::byte> header, uint64_t offset) {
  using Extent = std::array<uint32_t, 2>;
  if (offset == 0 || offset + sizeof(Extent) > header.size()) return {};
  const auto [start, size] = read<Extent>(header.subspan(offset));
  if (uint64_t{start} + size > header.size()) return {};
  return {reinterpret_cast<const char*>(header.data()) + start, size};
}

std::string_view characters_of(const Image& image) {
  return {reinterpret_cast<const char*>(image.payload.data()), image.payload.size()};
}

// The text grows as it comes, so that a false size costs no memory.
std::string unpack_zstd(const Image& image) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_inBuffer input{image.payload.data(), image.payload.size(), 0};
  std::string text;
  for (size_t awaited = 1; awaited != 0;) {
    const size_t done = text.size();
    text.resize(std::min(image.unpacked_size + 1, 4 * (done + input.size)));
    ZSTD_outBuffer output{text.data(), text.size(), done};
    awaited = ZSTD_decompressStream(context.get(), &output, &input);
    const bool is_sound = awaited == 0 ? output.pos == image.unpacked_size
                                       : output.pos > done && output.pos <= image.unpacked_size;
    require(is_sound && ZSTD_isError(awaited) == 0, "the PTX does not unpack (zstd)");
    text.resize(output.pos);
  }
  return text;
}

std::string unpack_lz4(const Image& image) {
  constexpr uint64_t kBestRatio = 255;
  const std::string_view packed = characters_of(image);
  std::string text(std::min(image.unpacked_size, kBestRatio * packed.size()), '\0');
  const int size = LZ4_decompress_safe(packed.data(), text.data(), static_cast<int>(packed.size()),
                                       static_cast<int>(text.size()));
  require(std::cmp_equal(size, image.unpacked_size), "the PTX does not unpack (lz4)");
  return text;
}

}  // namespace

std::span<const std::byte> fatbin_at(const void* start) {
  const auto* bytes = static_cast<const std::byte*>(start);
  const FileHeader header = file_header({bytes, sizeof(FileHeader)});
  return {bytes, header.header_size + header.body_size};
}

std::vector<Image> images_in(std::span<const std::byte> fatbin) {
  const FileHeader file = file_header(fatbin);
  std::vector<Image> images;
  for (auto rest = slice(fatbin, file.header_size, file.body_size); !rest.empty();) {
    const auto header = read<ImageHeader>(rest);
    require(header.header_size >= sizeof header, "an image's header is too short");
    images.push_back(image_of(header, slice(rest, header.header_size, header.payload_size)));
    images.back().options = options_in(rest.first(header.header_size), header.options_offset);
    rest = rest.subspan(header.header_size + header.payload_size);
  }
  return images;
}

const Image* best_ptx(std::span<const Image> images, int arch) {
  const auto rank = [arch](const Image& image) {
    const bool fits = image.arch <= arch;
    return std::tuple(image.format == Image::Format::ptx, fits, fits ? image.arch : -image.arch,
                      image.arch_specific == (image.arch == arch));
  };
  const auto best = std::ranges::max_element(images, {}, rank);
  return best != images.end() && best->format == Image::Format::ptx ? &*best : nullptr;
}

const Image* best_machine_code(std::span<const Image> images, int arch) {
  const Image* best = nullptr;
  for (const Image& image : images) {
    const bool runs =
        image.format == Image::Format::machine_code && image.arch / 10 == arch / 10 && image.arch <= arch;
    if (runs && (best == nullptr ||
                 std::pair(image.arch, image.arch_specific) > std::pair(best->arch, best->arch_specific)))
      best = &image;
  }
  return best;
}

std::string bytes_of(const Image& image) {
  if (image.unpacked_size > kLargestPtx || image.payload.size() > kLargestPtx) {
    throw Error("a module's PTX is larger than the limit of 1 GiB");
  }
  return image.packing == Image::Packing::zstd  ? unpack_zstd(image)
         : image.packing == Image::Packing::lz4 ? unpack_lz4(image)
                                                : std::string(characters_of(image));
}

std::string text_of(const Image& image) {
  std::string text = bytes_of(image);
  text.resize(std::strlen(text.c_str()));
  return text;
}

}  // namespace warpcheck::ptx
