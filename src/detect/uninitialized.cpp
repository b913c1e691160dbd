#include "detect/uninitialized.hpp"

#include "detect/uninitialized_shadow.hpp"

namespace warpcheck::detect {

using machine::Access;
using machine::MemoryKind;
using machine::Origin;
using machine::Region;

// Memory that the host can write directly gets no shadow, since those writes are not seen.
Uninitialized::Uninitialized(machine::Memory& memory, Reporter& reporter, Targets& targets)
    : reporter_(reporter),
      values_(reporter, targets),
      attachment_(memory.attach([](const machine::Allocation& allocation) -> std::unique_ptr<Shadow> {
        if (allocation.is_host_visible()) return nullptr;
        auto shadow = std::make_unique<Shadow>();
        shadow->is_variable =
            allocation.kind == MemoryKind::variable || allocation.kind == MemoryKind::constant;
        shadow->is_all_defined = shadow->is_variable;
        if (!shadow->is_variable) shadow->bytes.reset(allocation.region.size);
        return shadow;
      })) {}

Uninitialized::Shadow* Uninitialized::shadow_of(const Region& region) const {
  return region.allocation != nullptr
             ? static_cast<Shadow*>(region.allocation->attachments[attachment_].get())
             : nullptr;
}

void Uninitialized::on_written(const Region& to, uint64_t offset, uint64_t size, const Region* from,
                               uint64_t from_offset) {
  assert(offset + size <= to.size && (from == nullptr || from_offset + size <= from->size));
  Shadow* target = shadow_of(to);
  if (target == nullptr) return;
  const Shadow* source = from != nullptr ? shadow_of(*from) : nullptr;
  if (source != nullptr && !source->is_all_defined && !source->bytes.is_defined(from_offset, size)) {
    target->expect_undefined(to);
    target->bytes.copy(offset, source->bytes, from_offset, size);
    target->note_spoiled();
    const std::lock_guard lock(writers_mutex_);
    for (const Writer& writer : source->writers) {
      if (std::ranges::count(target->writers, writer.kernel, &Writer::kernel) == 0)
        target->writers.push_back(writer);
    }
  } else if (!target->is_all_defined) {
    target->bytes.define(offset, size);
    target->is_all_defined = size == to.size;
  }
}

void Uninitialized::note_writer(Shadow& shadow, const Access& store) {
  const Launch& launch = store.warp.block().launch();
  shadow.latest_writer = &launch.kernel();
  // The host cannot copy from the device's heap.
  if (!launch.config().is_checked || store.region->allocation->kind == MemoryKind::heap) return;
  const std::lock_guard lock(writers_mutex_);
  if (std::ranges::count(shadow.writers, &launch.kernel(), &Writer::kernel) == 0)
    shadow.writers.push_back(Writer::of(store));
}

void Uninitialized::on_download(const Download& download) {
  const Shadow* shadow = shadow_of(download.from);
  if (shadow == nullptr || shadow->is_all_defined || std::ranges::all_of(download.rows, [&](uint64_t row) {
        return shadow->bytes.is_defined(row, download.width);
      })) {
    return;
  }
  report_undefined_results(download, shadow->bytes, values_, reporter_);
  const std::lock_guard lock(writers_mutex_);
  report_unwritten_elements(download, shadow->bytes, shadow->writers, values_, reporter_);
}

void Uninitialized::on_reused(const Region& region, uint64_t offset, uint64_t size) {
  Shadow* shadow = shadow_of(region);
  if (shadow == nullptr) return;
  Definedness<true> blank;
  blank.reset(size);
  shadow->expect_undefined(region);
  shadow->bytes.copy(offset, blank, 0, size);
  shadow->note_spoiled();
}

void Uninitialized::on_undefined_result(const HostCall& call, const Region& to, uint64_t offset,
                                        uint64_t size, Origin origin) {
  const bool is_computed = (origin & machine::kComputed) != 0;
  Shadow* shadow = shadow_of(to);
  if (shadow == nullptr) {
    if (is_computed)
      values_.report_use(call, "is computed into a result in memory that the host can read", origin);
    return;
  }
  if (is_computed) origin = values_.parked(call, origin);
  shadow->expect_undefined(to);
  for (const uint64_t end = offset + size; offset < end; offset = (offset | 31) + 1) {
    const auto part = static_cast<uint32_t>(std::min(32 - offset % 32, end - offset));
    shadow->bytes.set_origin(offset, UINT32_MAX >> (32 - part), origin);
    shadow->bytes.set(offset, part, UINT32_MAX);
  }
  shadow->note_spoiled();
}

uint64_t Uninitialized::first_undefined(const Region& region, uint64_t offset, uint64_t end) const {
  const Shadow* shadow = shadow_of(region);
  return shadow == nullptr || shadow->is_all_defined ? end : shadow->bytes.first_undefined(offset, end);
}

Origin Uninitialized::origin_at(const Region& region, uint64_t offset) const {
  return shadow_of(region)->bytes.origin_at(offset);
}

Origin Uninitialized::on_absent_source(const Place& place) {
  return place.warp.block().launch().config().is_checked ? values_.shuffled(place) : 0;
}

Origin Uninitialized::on_zero_divisor(const Place& place) {
  return place.warp.block().launch().config().is_checked ? values_.divided(place) : 0;
}

void Uninitialized::on_undefined_use(const Place& place, machine::Use use, Origin origin) {
  static constexpr std::array kConsequences{"decides a branch", "decides an address",
                                            "goes into an atomic update", "is passed to printf"};
  values_.report_use(place, kConsequences.at(static_cast<size_t>(use)), origin);
}

}  // namespace warpcheck::detect
