// Where OpenCL and SYCL kernels put their failures: device memory, which the host reads between kernels.
// Written in what C++ and OpenCL C share. It follows record.h.
#ifndef WARPCHECK_DETAIL_QUEUE_LOG_H
#define WARPCHECK_DETAIL_QUEUE_LOG_H

enum {
  WC_QUEUE_SITES = 1024,
  WC_SPARE_BYTES = 4096,
};

// NOLINTNEXTLINE(modernize-use-using): C has no alias declarations.
typedef struct {
  // A work-item cannot be ended, so an access that has failed still needs somewhere to go.
  unsigned char zeros[WC_SPARE_BYTES] __attribute__((aligned(128)));  // For const elements.
  unsigned char spare[WC_SPARE_BYTES];
  wc_log_header header;
  wc_slot slots[WC_QUEUE_SITES + 1];
  wc_record records[WC_QUEUE_SITES];
} wc_queue_log;

#endif
