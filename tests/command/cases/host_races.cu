// Races between the host's own accesses and work that it has not waited for.
// builds: optimised
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <numeric>
#include <thread>

#include <cuda/atomic>

#include "case.cuh"

constexpr int kCount = 64;
constexpr size_t kBytes = kCount * sizeof(int);

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

template <class T = int>
T* pinned(size_t count = kCount) {
  T* pointer = nullptr;
  cudaMallocHost(&pointer, count * sizeof(T));
  std::fill_n(pointer, count, T{});
  return pointer;
}

template <class T = int>
T* managed(size_t count = kCount) {
  T* pointer = nullptr;
  cudaMallocManaged(&pointer, count * sizeof(T));
  std::fill_n(pointer, count, T{});
  return pointer;
}

// The work behind this is still queued when the host goes on.
__global__ void take_a_while() {
  for (volatile int turn = 0; turn < 1000000; turn = turn + 1) {
  }
}

CASE(staging_buffer_refilled) {
  int* staging = pinned();
  int* target = allocate<int>(kCount);
  const cudaStream_t stream = new_stream();
  for (int turn = 0; turn < 3; ++turn) {
    if (fixed) cudaStreamSynchronize(stream);
    // expect: stream-race "the host writes memory that cudaMemcpyAsync reads" "synchronise stream 1"
    for (int index = 0; index < kCount; ++index) staging[index] = turn;
    // related: conflicting access
    cudaMemcpyAsync(target, staging, kBytes, cudaMemcpyHostToDevice, stream);
  }
  cudaStreamSynchronize(stream);
  return all_equal(target, kCount, 2);
}

CASE(staging_buffer_refilled_before_its_copy_has_started) {
  int* staging = pinned();
  int* target = allocate<int>(kCount);
  take_a_while<<<1, 1>>>();
  cudaMemcpyAsync(target, staging, kBytes / 2, cudaMemcpyHostToDevice);
  // expect: stream-race "byte 124 "
  for (int index = kCount / 2 - (fixed ? 0 : 1); index < kCount; ++index) staging[index] = 1;
  return all_equal(target, kCount / 2, 0);
}

__global__ void store_seven(int* out) {
  // related: conflicting access
  out[threadIdx.x] = 7;
}
CASE(managed_result_read_with_no_wait) {
  int* out = managed();
  store_seven<<<1, kCount>>>(out);
  if (fixed) cudaDeviceSynchronize();
  // expect: stream-race "the host reads memory that kernel store_seven writes"
  return out[kCount - 1] == 7;
}

CASE(managed_result_read_before_its_kernel_has_started) {
  int* out = managed();
  take_a_while<<<1, 1>>>();
  store_seven<<<1, kCount / 2>>>(out);
  // expect: stream-race "kernel store_seven"
  return out[fixed ? kCount / 2 : 0] == 0;
}

__managed__ int total;
__global__ void count_threads() { atomicAdd(&total, 1); }
CASE(atomic_sum_is_no_flag) {
  count_threads<<<2, kCount>>>();
  if (fixed) cudaDeviceSynchronize();
  // expect: stream-race "kernel count_threads"
  return total == 2 * kCount;
}

CASE(both_may_read) {
  int* input = pinned();
  int* target = allocate<int>(kCount);
  cudaMemcpyAsync(target, input, kBytes, cudaMemcpyHostToDevice);
  // expect: stream-race "the host writes"
  if (!fixed) input[3] += 1;
  return std::accumulate(input, input + kCount, 0) == 0;
}

CASE(wait_for_the_wrong_event) {
  int* result = pinned();
  const int* source = filled(kCount, 5);
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  if (!fixed) cudaEventRecord(event);
  cudaMemcpyAsync(result, source, kBytes, cudaMemcpyDeviceToHost);
  if (fixed) cudaEventRecord(event);
  while (cudaEventQuery(event) != cudaSuccess) {
  }
  // expect: stream-race "the host reads memory that cudaMemcpyAsync writes"
  return *result == 5;
}

// The C library copies and fills in a different way at each of these sizes.
CASE(copies_and_fills_to_the_byte) {
  constexpr size_t kMiddle = 100003;
  char* bytes = pinned<char>(2 * kMiddle + 1);
  std::vector<char> own(kMiddle, 1);
  cudaMemsetAsync(bytes + kMiddle, 9, 1);
  bool is_right = true;
  for (const size_t size : {1, 3, 7, 15, 31, 33, 100, 300, 5000, 100000}) {
    std::memset(bytes + kMiddle - size, 1, size);
    std::memcpy(bytes + kMiddle + 1, own.data(), size);
    std::memmove(own.data(), bytes + kMiddle - size, size);
    is_right = is_right && bytes[kMiddle - size] == 1 && bytes[kMiddle + size] == 1 && own[size - 1] == 1;
  }
  // expect: stream-race "byte 100003 "
  std::memcpy(own.data(), bytes + kMiddle - (fixed ? 5000 : 4999), own.size() / 20);
  return is_right;
}

CASE(system_calls) {
  char* bytes = pinned<char>(8);
  int ends[2]{};
  if (pipe(ends) != 0 || write(ends[1], "abcdefgh", 8) != 8) return false;
  cudaMemsetAsync(bytes + 4, 9, 4);
  // expect: stream-race "the host writes memory that cudaMemsetAsync writes"
  const bool has_read = read(ends[0], bytes, fixed ? 4 : 5) == 4;
  const iovec part{bytes, 4};
  return has_read && writev(ends[1], &part, 1) == 4 && readv(ends[0], &part, 1) == 4 && bytes[3] == 'h';
}

CASE(large_reads_of_a_file) {
  constexpr size_t kHalf = 50000;
  char* bytes = pinned<char>(2 * kHalf);
  FILE* file = std::tmpfile();
  cudaMemsetAsync(bytes + kHalf, 9, kHalf);
  bytes[kHalf - 1] = 1;
  // expect: stream-race "the host reads"
  const bool has_written = std::fwrite(bytes + (fixed ? 0 : 1), 1, kHalf, file) == kHalf;
  return has_written && std::fseek(file, 0, SEEK_SET) == 0 &&
         std::fread(bytes, 2, kHalf, file) == kHalf / 2 && bytes[kHalf - 1] == 1;
}

CASE(registered_memory) {
  auto* page =
      static_cast<int*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  cudaHostRegister(page, 4096, cudaHostRegisterDefault);
  store_seven<<<1, kCount>>>(page);
  cudaMemsetAsync(page + kCount, 0, kBytes);
  // expect: stream-race "kernel store_seven"
  const int value = page[fixed ? 2 * kCount : 0];
  cudaHostUnregister(page);
  return value == 0 && *page == 7;
}

__global__ void answer(const int* question, int* reply, int* flags, bool fixed) {
  using Flag = cuda::atomic_ref<int>;
  for (int turn = 1; turn <= 3; ++turn) {
    while (Flag(flags[0]).load(cuda::memory_order_acquire) != turn) {
    }
    // related: conflicting access
    *reply = *question * 2;
    Flag(flags[1]).store(turn, fixed ? cuda::memory_order_release : cuda::memory_order_relaxed);
  }
}
// advice: "in the kernel, write this first, then call"
CASE(persistent_kernel) {
  int* words = pinned(4);
  answer<<<1, 1>>>(words, words + 1, words + 2, fixed);
  int sum = 0;
  for (int turn = 1; turn <= 3; ++turn) {
    words[0] = turn;
    __atomic_store_n(&words[2], turn, __ATOMIC_RELEASE);
    while (__atomic_load_n(&words[3], __ATOMIC_ACQUIRE) != turn) {
    }
    // expect: stream-race "__threadfence_system()"
    sum += words[1];
  }
  cudaDeviceSynchronize();
  return sum == 12;
}

__global__ void publish_and_stay(int* value, volatile int* flags) {
  *value = 9;
  __threadfence_system();
  flags[0] = 1;
  while (flags[1] == 0) {
  }
}
CASE(flag_orders_later_work) {
  int* value = filled(1, 0);
  volatile int* flags = pinned(2);
  int copy = 0;
  cudaDeviceSynchronize();
  publish_and_stay<<<1, 1, 0, new_stream()>>>(value, flags);
  while (fixed && flags[0] == 0) {
  }
  // expect: stream-race "kernel publish_and_stay"
  cudaMemcpyAsync(&copy, value, sizeof copy, cudaMemcpyDeviceToHost, new_stream());
  flags[1] = 1;
  cudaDeviceSynchronize();
  return copy == 9;
}

__global__ void raise_flag(volatile int* flag) { *flag = 1; }
CASE(flag_covers_earlier_work_on_its_stream) {
  int* result = pinned();
  volatile int* flag = pinned(1);
  const int* source = filled(kCount, 5);
  cudaDeviceSynchronize();
  const cudaStream_t stream = new_stream();
  cudaMemcpyAsync(result, source, kBytes, cudaMemcpyDeviceToHost, stream);
  raise_flag<<<1, 1, 0, fixed ? stream : new_stream()>>>(flag);
  while (*flag == 0) {
  }
  // expect: stream-race "cudaMemcpyAsync"
  return *result == 5;
}

void double_all(void* values) {
  // expect: stream-race "the host reads memory that cudaMemcpyAsync writes"
  for (int index = 0; index < kCount; ++index) static_cast<int*>(values)[index] *= 2;
}
CASE(host_function_between_copies) {
  int* staging = pinned();
  int* values = filled(kCount, 5);
  cudaDeviceSynchronize();
  const cudaStream_t stream = new_stream();
  cudaMemcpyAsync(staging, values, kBytes, cudaMemcpyDeviceToHost, stream);
  const cudaStream_t other = fixed ? stream : new_stream();
  cudaLaunchHostFunc(other, double_all, staging);
  if (fixed) cudaMemcpyAsync(values, staging, kBytes, cudaMemcpyHostToDevice, stream);
  cudaStreamSynchronize(other);
  return !fixed || all_equal(values, kCount, 10);
}

CASE(host_function_holds_back_a_copy) {
  int* staging = pinned();
  int* target = allocate<int>(kCount);
  sem_t filled_in;
  sem_init(&filled_in, 0, 0);
  const cudaStream_t stream = new_stream();
  cudaLaunchHostFunc(stream, [](void* gate) { sem_wait(static_cast<sem_t*>(gate)); }, &filled_in);
  cudaMemcpyAsync(target, staging, kBytes, cudaMemcpyHostToDevice, fixed ? stream : new_stream());
  take_a_while<<<1, 1, 0, new_stream()>>>();
  // expect: stream-race "cudaMemcpyAsync"
  for (int index = 0; index < kCount; ++index) staging[index] = 4;
  sem_post(&filled_in);
  cudaDeviceSynchronize();
  return all_equal(target, kCount, 4);
}

CASE(program_with_its_own_handlers) {
  int* out = managed();
  store_seven<<<1, kCount / 2>>>(out);
  std::signal(SIGSEGV, [](int) { _exit(4); });
  std::signal(SIGTRAP, [](int) { _exit(5); });
  int value = 1;
  std::thread([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    // expect: stream-race "kernel store_seven"
    value = out[fixed ? kCount / 2 : 0];
  }).join();
  return value == 0;
}

CASE(forked_child_uses_guarded_page) {
  int* out = pinned();
  store_seven<<<1, kCount / 2>>>(out);
  const pid_t child = fork();
  if (child == 0) _exit(out[kCount - 1]);
  int status = 1;
  return waitpid(child, &status, 0) == child && status == 0;
}
