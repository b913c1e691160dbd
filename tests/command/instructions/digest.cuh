// Prints a line for each result of a recorded program. With an argument, the program prints every byte.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

using Bytes = std::vector<uint8_t>;

inline bool prints_every_byte = false;

inline uint32_t noise() {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return state >> 32;
}

inline Bytes noise(size_t size) {
  Bytes bytes(size);
  for (uint8_t& byte : bytes) byte = noise();
  return bytes;
}

inline uint8_t* upload(const Bytes& bytes) {
  uint8_t* memory = nullptr;
  cudaMalloc(&memory, bytes.size());
  cudaMemcpy(memory, bytes.data(), bytes.size(), cudaMemcpyHostToDevice);
  return memory;
}

inline void show(const std::string& name, const uint8_t* memory, size_t size) {
  Bytes bytes(size);
  const cudaError_t error = cudaMemcpy(bytes.data(), memory, size, cudaMemcpyDeviceToHost);
  uint32_t digest = 2166136261;
  for (const uint8_t byte : bytes) digest = (digest ^ byte) * 16777619;
  std::printf("%s: %d %08x ", name.c_str(), error, digest);
  for (size_t at = 0; prints_every_byte && at < size; ++at) std::printf("%02x", bytes[at]);
  std::printf("\n");
}
