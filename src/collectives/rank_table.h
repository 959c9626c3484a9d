#pragma once

#include <memory>
#include <string_view>

#include "collectives/group.h"

namespace uncanny::collectives {

// Joins the group that a rank table describes. Its ranks meet at rank 0's host.
std::unique_ptr<Group> meet_by_table(std::string_view json, uint32_t rank);

}  // namespace uncanny::collectives
