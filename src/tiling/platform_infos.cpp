#include <string_view>

#include "base/chip.h"
#include "platform/platform_infos_def.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/series.h"

namespace fe {

using platform_ascendc::CoreMemType;
using platform_ascendc::PlatformAscendC;

uint32_t PlatFormInfos::GetCoreNum() const { return chip_->vector_cores; }

uint32_t PlatFormInfos::cores_of_type(const char* type) const {
  return type == std::string_view("VectorCore") ? chip_->vector_cores : chip_->cube_cores;
}

void PlatFormInfos::GetLocalMemSize(const LocalMemType& type, uint64_t& size) const {
  size = 0;
  if (type >= LocalMemType::RESERVED) return;
  PlatformAscendC(const_cast<PlatFormInfos*>(this)).GetCoreMemSize(static_cast<CoreMemType>(type), size);
}

void PlatFormInfos::GetLocalMemBw(const LocalMemType& type, uint64_t& bandwidth) const {
  PlatformAscendC(const_cast<PlatFormInfos*>(this)).GetCoreMemBw(static_cast<CoreMemType>(type), bandwidth);
}

ge::AscendString PlatFormInfos::resource(const char* label, const char* key) const {
  const std::string name = std::string(label) + "." + key;
  if (name == "version.SoC_version") return chip_->name;
  if (name == "version.Short_SoC_version") return uncanny::tiling::series_of(*chip_);
  const std::pair<std::string_view, uint64_t> numbers[] = {{"SoCInfo.ai_core_cnt", chip_->cube_cores},
                                                           {"SoCInfo.cube_core_cnt", chip_->cube_cores},
                                                           {"SoCInfo.vector_core_cnt", chip_->vector_cores},
                                                           {"SoCInfo.memory_size", chip_->memory_bytes},
                                                           {"SoCInfo.l2_size", chip_->l2_bytes},
                                                           {"AICoreSpec.ub_size", chip_->ub_bytes},
                                                           {"AICoreSpec.l1_size", chip_->l1_bytes},
                                                           {"AICoreSpec.l0_a_size", chip_->l0a_bytes},
                                                           {"AICoreSpec.l0_b_size", chip_->l0b_bytes},
                                                           {"AICoreSpec.l0_c_size", chip_->l0c_bytes},
                                                           {"AICoreSpec.bt_size", chip_->bias_table_bytes},
                                                           {"AICoreSpec.cube_freq", chip_->clock_mhz}};
  for (const auto& [known, value] : numbers) {
    if (name == known) return std::to_string(value).c_str();
  }
  return {};
}

}  // namespace fe
