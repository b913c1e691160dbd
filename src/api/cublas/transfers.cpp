// Copies of vectors and matrices between the host and the device, which are the runtime's own copies.
#include "api/cublas/routine.hpp"
#include "device/memory/allocations.hpp"
#include "device/memory/copies.hpp"

namespace warpcheck::math::blas {
namespace {

constexpr int kUpload = 1;
constexpr std::array kDirections{Variant{.letters = "Set", .flavour = kUpload}, Variant{.letters = "Get"}};

struct TransferEnd {
  const char* step_name;
  In pointer;
  Size step;
};

void transfer(Request& request, Size rows, Size columns, Size element_size, TransferEnd from, TransferEnd to,
              std::optional<StreamHandle> stream) {
  request.computes();
  request.require_at_least("rows", rows, 0);
  if (columns < 0) request.reject(rows == 1 ? kMappingError : kInvalidValue, "the count is negative");
  request.require_at_least("elemSize", element_size, 1);
  for (const TransferEnd& end : {from, to}) request.require_at_least(end.step_name, end.step, 1);
  if (rows == 0 || columns == 0) return;
  request.fails_with(kMappingError);
  for (const TransferEnd& end : {from, to}) {
    if (end.step < rows && columns > 1)
      request.reject(kMappingError, argument_named(end.step_name) + " is less than the number of rows");
  }
  const auto bytes = [&](Size count) { return static_cast<uint64_t>(count) * element_size; };
  device::Extent extent{bytes(rows), static_cast<uint64_t>(columns)};
  if (from.step == rows && to.step == rows) extent = {extent.bytes()};
  const device::Direction direction = request.flavour() == kUpload
                                          ? device::Direction{.to = device::Side::device}
                                          : device::Direction{.from = device::Side::device};
  device::Call& call = request.call();
  device::submit_copy(
      call,
      device::checked_copy(call, {device::address_of(to.pointer), bytes(to.step)},
                           {device::address_of(from.pointer), bytes(from.step)}, extent, direction),
      stream);
}

}  // namespace

void add_transfer_calls(Calls& calls) {
  calls.add("cublas?Vector", kDirections,
            [](Request& request, Size n, Size size, In x, Size incx, Out y, Size incy) {
              transfer(request, 1, n, size, {"incx", x, incx}, {"incy", y, incy}, std::nullopt);
            });
  calls.add("cublas?VectorAsync", kDirections,
            [](Request& request, Size n, Size size, In x, Size incx, Out y, Size incy, StreamHandle stream) {
              transfer(request, 1, n, size, {"incx", x, incx}, {"incy", y, incy}, stream);
            });
  calls.add("cublas?Matrix", kDirections,
            [](Request& request, Size rows, Size columns, Size size, In a, Size lda, Out b, Size ldb) {
              transfer(request, rows, columns, size, {"lda", a, lda}, {"ldb", b, ldb}, std::nullopt);
            });
  calls.add("cublas?MatrixAsync", kDirections,
            [](Request& request, Size rows, Size columns, Size size, In a, Size lda, Out b, Size ldb,
               StreamHandle stream) {
              transfer(request, rows, columns, size, {"lda", a, lda}, {"ldb", b, ldb}, stream);
            });
}

}  // namespace warpcheck::math::blas
