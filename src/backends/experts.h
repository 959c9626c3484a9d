// The rules of primitives/experts.h that back ends share.
#pragma once

#include "backends/anywhere.h"
#include "primitives/experts.h"

namespace uncanny::prim {

// An expert's number from the first, or the number of experts for a stray.
UNCANNY_ANYWHERE inline int64_t bucket_of(const SortByExpert& sort, int64_t id) {
  return id >= sort.first_expert && id - sort.first_expert < sort.experts ? id - sort.first_expert : sort.experts;
}

// Of the pair that is sorted to `position`, where its bucket begins at `start`.
UNCANNY_ANYWHERE inline int32_t place_of(const SortByExpert& sort, int64_t bucket, int64_t start, int64_t position) {
  if (bucket >= sort.kept || (sort.capacity != 0 && position - start >= sort.capacity)) return -1;
  return static_cast<int32_t>(sort.capacity != 0 ? bucket * sort.capacity + position - start : position);
}

struct PlaceLimits {
  UNCANNY_ANYWHERE bool allows(int64_t place) const { return place >= -1 && (place < rows || place < pairs); }
  UNCANNY_ANYWHERE bool has_row(int64_t place) const { return place >= 0 && place < rows; }

  int64_t rows, pairs;
};

inline constexpr char kStrayFault[] = "the index {} is not one of the {} from {}";
inline constexpr char kPlaceFault[] = "the row index {} is out of range for {} rows";
inline constexpr char kSharedRowFault[] = "the row index {} is given twice";
inline constexpr char kExpertFault[] = "the expert {} is out of range for {} experts";

}  // namespace uncanny::prim
