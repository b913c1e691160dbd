// Owners of device, pinned and managed memory.
#pragma once

#include <warpcheck/cuda.hpp>
#include <warpcheck/detail/sizes.hpp>
#include <warpcheck/view.hpp>

namespace warpcheck {

enum class memory { device, pinned, managed };

namespace detail {

WC_DETAIL_HIDDEN inline void* allocate(memory kind, std::size_t bytes, source_place place) {
  void* data = nullptr;
  if (bytes == 0) return data;
  if (kind == memory::device) {
    check_result(cudaMalloc(&data, bytes), "cudaMalloc", place);
  } else if (kind == memory::pinned) {
    check_result(cudaHostAlloc(&data, bytes, cudaHostAllocMapped | cudaHostAllocPortable), "cudaHostAlloc",
                 place);
  } else {
    check_result(cudaMallocManaged(&data, bytes, cudaMemAttachGlobal), "cudaMallocManaged", place);
  }
  return data;
}

// A destructor cannot throw. The errors that freeing can meet are sticky, and the next call reports them.
WC_DETAIL_HIDDEN inline void release(memory kind, void* data) noexcept {
  if (data != nullptr) static_cast<void>(kind == memory::pinned ? cudaFreeHost(data) : cudaFree(data));
}

}  // namespace detail

// A dense array that converts to a view. Its elements start out unset. It can be moved but not copied.
template <class T, int Rank = 1, memory Memory = memory::device>
class buffer {
  static_assert(std::is_trivially_destructible_v<T> && std::is_same_v<T, std::remove_cv_t<T>>,
                "a buffer copies its elements as bytes: they cannot be const or have a destructor");
  using place = detail::source_place;
  template <class... Extents>
  using if_rest_of_extents =
      std::enable_if_t<sizeof...(Extents) + 1 == Rank && detail::are_integers<Extents...>, int>;

 public:
  using value_type = T;
  static constexpr int rank = Rank;

  buffer() = default;

  template <class... Extents, if_rest_of_extents<Extents...> = 0>
  explicit buffer(detail::placed_index first, Extents... rest) {
    const detail::extent_list extents{Rank, {first.index.value, static_cast<index_t>(rest)...}};
    const std::size_t bytes = detail::bytes_for(extents, sizeof(T), first.place);
    all_ = {static_cast<T*>(detail::allocate(Memory, bytes, first.place)), first, rest...};
  }

  // A copy of a vector, a span or a view.
  template <class Array, class = detail::range_element<const Array>,
            std::enable_if_t<Rank == 1 && sizeof(Array) != 0, int> = 0>
  explicit buffer(const Array& source, place at = place::current())
      : buffer(source, detail::placed_index(source.size(), at)) {}

  // The same, arranged by these extents.
  template <class Array, class... Extents, class = detail::range_element<const Array>,
            if_rest_of_extents<Extents...> = 0>
  buffer(const Array& source, detail::placed_index first, Extents... rest) : buffer(first, rest...) {
    copy_from(source, first.place);
  }

  buffer(const buffer&) = delete;
  buffer(buffer&& other) noexcept : all_(std::exchange(other.all_, {})) {}
  buffer& operator=(const buffer&) = delete;
  buffer& operator=(buffer&& other) noexcept {
    buffer taken(std::move(other));
    std::swap(all_, taken.all_);
    return *this;
  }
  ~buffer() { detail::release(Memory, data()); }

  T* data() { return all_.data(); }
  const T* data() const { return all_.data(); }
  index_t extent(int dimension, place at = place::current()) const { return all_.extent(dimension, at); }
  index_t size() const { return all_.size(); }
  std::size_t size_bytes() const { return static_cast<std::size_t>(size()) * sizeof(T); }
  bool empty() const { return all_.empty(); }

  // Views made from now on report under this name.
  void set_label(const char* label) { all_ = all_.labeled(label); }

  warpcheck::view<T, Rank> view() & { return all_; }
  warpcheck::view<const T, Rank> view() const& { return all_; }
  void view() && = delete;  // The view would outlive the memory: give the buffer a name.

  template <class U, layout Layout, std::enable_if_t<detail::adds_qualifiers<T, U>, int> = 0>
  operator warpcheck::view<U, Rank, Layout>() & {
    return all_;
  }
  template <class U, layout Layout, std::enable_if_t<detail::adds_qualifiers<const T, U>, int> = 0>
  operator warpcheck::view<U, Rank, Layout>() const& {
    return all_;
  }
  template <class U, layout Layout>
  operator warpcheck::view<U, Rank, Layout>() && = delete;

  template <class... Rest>
  T& operator()(detail::placed_index first, Rest... rest) {
    return on_host()(first, rest...);
  }
  template <class... Rest>
  const T& operator()(detail::placed_index first, Rest... rest) const {
    return on_host()(first, rest...);
  }
  T& operator[](detail::placed_index index) { return on_host()[index]; }
  const T& operator[](detail::placed_index index) const { return on_host()[index]; }

  // The other side of a copy is a vector, a span, a dense view or a buffer, in any kind of memory. It has the
  // same element type, and either the same extents or one dimension of the same size.

  template <class Array>
  void copy_from(const Array& source, place at = place::current()) {
    copy(data(), elements_of(source, at), nullptr, at);
    detail::check_result(cudaStreamSynchronize(nullptr), "cudaStreamSynchronize", at);
  }

  // This and to_host() also act on failed checks, so that a failed kernel's output is not taken for a result.
  template <class Array>
  void copy_to(Array&& target, place at = place::current()) const {
    copy(elements_of(target, at), data(), nullptr, at);
    synchronize(nullptr, at);
  }

  // These only enqueue the copy, so the other side must outlive it.
  template <class Array>
  void copy_from_async(Array&& source, cudaStream_t stream, place at = place::current()) {
    detail::refuse_temporary_owner<Array>();
    copy(data(), elements_of(source, at), stream, at);
  }

  template <class Array>
  void copy_to_async(Array&& target, cudaStream_t stream, place at = place::current()) const {
    detail::refuse_temporary_owner<Array>();
    copy(elements_of(target, at), data(), stream, at);
  }

  // In row-major order.
  std::vector<T> to_host(place at = place::current()) const {
    // A vector<bool> packs its elements into bits.
    std::vector<std::conditional_t<std::is_same_v<T, bool>, char, T>> elements(
        static_cast<std::size_t>(size()));
    copy(reinterpret_cast<T*>(elements.data()), data(), nullptr, at);
    synchronize(nullptr, at);
    if constexpr (std::is_same_v<T, bool>) {
      return {elements.begin(), elements.end()};
    } else {
      return elements;
    }
  }

  // Enqueues setting every byte to 0.
  void zero(cudaStream_t stream = nullptr, place at = place::current()) {
    if (!empty())
      detail::check_result(cudaMemsetAsync(data(), 0, size_bytes(), stream), "cudaMemsetAsync", at);
  }

 private:
  template <class Array>
  using rank_member = decltype(Array::rank + 0);

  const warpcheck::view<T, Rank>& on_host() const {
    static_assert(Memory != memory::device,
                  "the host cannot index device memory: use to_host() or a pinned_buffer");
    return all_;
  }

  template <class Array>
  static detail::extent_list extents_of(const Array& array) {
    detail::extent_list extents{1, {static_cast<index_t>(array.size())}};
    if constexpr (detail::supports<rank_member, Array>) {
      extents.rank = Array::rank;
      for (int dimension = 0; dimension < Array::rank; ++dimension)
        extents.values[dimension] = array.extent(dimension);
    }
    return extents;
  }

  template <class Array>
  using dense_member = decltype(std::declval<Array&>().is_dense());

  template <class Array>
  auto* elements_of(Array& other, place at) const {
    static_assert(std::is_same_v<std::remove_const_t<detail::range_element<Array>>, T>,
                  "both sides of a copy must have the same element type");
    bool is_dense = true;
    if constexpr (detail::supports<dense_member, Array>) is_dense = other.is_dense();
    detail::check_copy(extents_of(*this), extents_of(other), is_dense, at);
    return detail::raw_pointer(other.data());
  }

  void copy(T* to, const T* from, cudaStream_t stream, place at) const {
    if (empty()) return;
    detail::check_result(cudaMemcpyAsync(to, from, size_bytes(), cudaMemcpyDefault, stream),
                         "cudaMemcpyAsync", at);
  }

  warpcheck::view<T, Rank> all_;
};

// Page-locked host memory, which kernels can use too.
template <class T, int Rank = 1>
using pinned_buffer = buffer<T, Rank, memory::pinned>;

template <class T, int Rank = 1>
using managed_buffer = buffer<T, Rank, memory::managed>;

// A base class that makes `new` give managed memory, which is aligned to 256 bytes.
struct managed_object {
  static void* operator new(std::size_t bytes) {
    return detail::allocate(memory::managed, bytes == 0 ? 1 : bytes, detail::source_place::current());
  }
  static void* operator new[](std::size_t bytes) { return operator new(bytes); }
  static void operator delete(void* object) noexcept { detail::release(memory::managed, object); }
  static void operator delete[](void* objects) noexcept { detail::release(memory::managed, objects); }

  // The forms above would hide placement new.
  static WC_HOST_DEVICE void* operator new(std::size_t /*bytes*/, void* place) noexcept { return place; }
  static WC_HOST_DEVICE void operator delete(void* /*object*/, void* /*place*/) noexcept {}
};

}  // namespace warpcheck
