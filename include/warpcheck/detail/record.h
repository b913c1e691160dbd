// The format in which any device tells the host of a failure. Written in what C++ and OpenCL C share.
//
// A table of slots in device memory counts the failures of each site. The first thread to fail at a site
// also writes a record into a log. A record holds its own strings, so the host can read it after the
// device has died.
#ifndef WARPCHECK_DETAIL_RECORD_H
#define WARPCHECK_DETAIL_RECORD_H

// NOLINTBEGIN(modernize-use-using): C has no alias declarations.
typedef unsigned int wc_word;
#ifdef __OPENCL_C_VERSION__
typedef ulong wc_bits;
#else
typedef unsigned long long wc_bits;
#endif

enum {
  WC_PAYLOAD_WORDS = 492,  // Makes a record 2 KiB.
  WC_LONGEST_TEXT = 600,
  WC_MIRRORED_COUNT = 4096,  // Past this, a record's own count follows the slot's only at powers of two.
};

enum {
  WC_KIND_ASSERTION = 1,
  WC_KIND_EXPECTATION,
  WC_KIND_INDEX,
  WC_KIND_SUBVIEW,
  WC_KIND_TEST_EXPECTATION,  // These three are a test framework's. Their message comes in pieces.
  WC_KIND_TEST_ASSERTION,
  WC_KIND_TEST_SKIP,
};

// What an item is to its record. The arguments of a format have no role.
enum {
  WC_ROLE_NONE,
  WC_ROLE_FILE,
  WC_ROLE_EXPRESSION,  // The macro's arguments as written; the condition is the first.
  WC_ROLE_ORIGIN,
  WC_ROLE_LABEL,
  WC_ROLE_CATEGORY,
  WC_ROLE_FUNCTION,  // This role and those below do not tell sites apart.
  WC_ROLE_VALUES,
  WC_ROLE_MESSAGE,
  WC_ROLE_INDEX,  // These three occur once for each dimension.
  WC_ROLE_EXTENT,
  WC_ROLE_LENGTH,
  WC_ROLE_BUFFER_BYTES,
  WC_ROLE_GLOBAL_ID,  // These three are a work-item's, and occur once for each dimension of its range.
  WC_ROLE_GLOBAL_SIZE,
  WC_ROLE_WORK_OFFSET,
};

enum {
  WC_TYPE_NOTHING,
  WC_TYPE_BOOL,
  WC_TYPE_CHAR,
  WC_TYPE_SIGNED,
  WC_TYPE_UNSIGNED,
  WC_TYPE_HALF,
  WC_TYPE_BFLOAT16,
  WC_TYPE_FLOAT,
  WC_TYPE_DOUBLE,
  WC_TYPE_POINTER,
  WC_TYPE_OPAQUE,  // A value that cannot be printed; the bits are its size.
  WC_TYPE_TEXT,    // The bits are its address. It ends after `size` bytes or at a zero.
  WC_TYPE_FORMAT,  // The `size` values that follow are a text and the arguments for its fields.
};

// In a payload, an item is the word `type | role << 8 | size << 16`, then a text's bytes or two words of
// bits, low end first.
typedef struct {
  unsigned char type;
  unsigned char role;
  unsigned short size;
  wc_bits bits;
} wc_item;

typedef struct {
  wc_word block[3];
  wc_word thread[3];
  wc_word grid_size[3];
  wc_word block_size[3];
} wc_position;

typedef struct {
  wc_word complete;  // Written last.
  wc_word count;
  wc_word table;  // Which table holds `slot`, where several share a log.
  wc_word slot;
  wc_word kind;
  wc_word line;
  wc_word truncated;
  wc_word payload_size;
  wc_position position;
  wc_word payload[WC_PAYLOAD_WORDS];
} wc_record;

typedef struct {
  wc_word key[2];
  wc_word count[2];  // Low end first.
  wc_word record;    // Its number from 1, once it is complete. Past the log's capacity if there was no room.
} wc_slot;

typedef struct {
  wc_word claimed;     // Records asked for, which may be more than fit.
  wc_word table_full;  // Some table's last slot, which takes the sites that found no other, is in use.
} wc_log_header;
// NOLINTEND(modernize-use-using)

#endif
