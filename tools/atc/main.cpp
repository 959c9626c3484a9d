// Compiles a model for aclmdl.
#include "api/ge/atc.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "base/chip.h"

namespace {

constexpr std::pair<const char*, const char*> kFlags[] = {
    {"model", "The model's file"},
    {"framework", "0 for Caffe, 1 for a graph of the Ascend IR, 3 for TensorFlow, 5 for ONNX"},
    {"weight", "Caffe's weights"},
    {"output", "The path to write, without .om; or the folder, with --singleop"},
    {"soc_version", "The chip, such as Ascend310P3"},
    {"input_shape", "\"name:1,3,224,224;other:-1,8\""},
    {"input_shape_range", "\"name:[1~8,3,224,224]\""},
    {"input_format", "NCHW, NHWC, ND, NCDHW or NDHWC"},
    {"input_fp16_nodes", "The inputs that programs give as FLOAT16"},
    {"out_nodes", "\"node:0;tensor\", in place of the model's outputs"},
    {"output_type", "FP32, FP16, UINT8 or INT8; or \"node:0:FP16\""},
    {"dynamic_batch_size", "\"1,2,4\""},
    {"dynamic_image_size", "\"224,224;448,448\""},
    {"dynamic_dims", "\"1,16;2,32\""},
    {"insert_op_conf", "AIPP's configuration"},
    {"singleop", "A JSON list of single operators"},
    {"mode", "0 compiles, 3 only checks, 6 describes --om, and 1 writes that to --json"},
    {"om", "A compiled model"},
    {"json", "The file for --mode=1"}};

// These tune the device's compiler or its logs.
constexpr const char* kWithoutEffect[] = {"log",
                                          "precision_mode",
                                          "precision_mode_v2",
                                          "op_select_implmode",
                                          "optypelist_for_implmode",
                                          "op_precision_mode",
                                          "modify_mixlist",
                                          "keep_dtype",
                                          "customize_dtypes",
                                          "core_type",
                                          "aicore_num",
                                          "buffer_optimize",
                                          "enable_small_channel",
                                          "fusion_switch_file",
                                          "enable_scope_fusion_passes",
                                          "enable_single_stream",
                                          "enable_compress_weight",
                                          "compress_weight_conf",
                                          "disable_reuse_memory",
                                          "auto_tune_mode",
                                          "op_debug_level",
                                          "op_debug_config",
                                          "debug_dir",
                                          "op_compiler_cache_dir",
                                          "op_compiler_cache_mode",
                                          "op_bank_path",
                                          "mdl_bank_path",
                                          "check_report",
                                          "deterministic",
                                          "display_model_info",
                                          "host_env_os",
                                          "host_env_cpu",
                                          "external_weight",
                                          "shape_generalized_build_mode",
                                          "virtual_type",
                                          "ac_parallel_enable",
                                          "allow_hf32",
                                          "op_name_map"};

// A custom operator's kernels are chosen by the chip that the process runs as.
void choose_chip(const std::string& name) {
  const auto chips = uncanny::all_chips();
  if (std::ranges::any_of(chips, [&](const uncanny::Chip& chip) { return name == chip.name; }))
    setenv("SOC_VERSION", name.c_str(), 1);
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Compiles a model for aclmdl. Flags that only tune the device's compiler are taken, and have no effect.",
               "atc");
  std::map<std::string, std::string, std::less<>> options;
  for (const auto& [name, help] : kFlags) {
    app.add_option_function<std::string>(
           fmt::format("--{}", name), [&, name](const std::string& value) { options[name] = value; }, help)
        ->expected(0, 1)
        ->take_last();
  }
  for (const char* name : kWithoutEffect)
    app.add_option(fmt::format("--{}", name))->expected(0, 1)->take_last()->group("");
  CLI11_PARSE(app, argc, argv);
  std::erase_if(options, [](const auto& entry) { return entry.second.empty(); });
  if (options.contains("soc_version")) choose_chip(options["soc_version"]);
  uncanny::api::run_atc(std::vector<std::pair<std::string_view, std::string_view>>(options.begin(), options.end()));
  // Scripts look for these words.
  fmt::println("ATC run success");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "atc: error: %s\n", error.what());
  return 255;
}
