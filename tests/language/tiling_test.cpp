// The macros for tiling data and tiling keys.
#include "aicore/fixture.h"
#include "ascendc/host_api/tiling/template_argument.h"

using TilingMacros = OnCores;

struct Sizes {
  int32_t rows;
  int32_t columns[2];
};

struct Rows {
  int32_t rows;
};

TEST_F(TilingMacros, ReadAStructOrAMember) {
  const auto words = zeros<int32_t>(3);
  const auto out = zeros<int32_t>(3);
  for (int32_t i = 0; i < 3; ++i) words.GetPhyAddr()[i] = 10 + i;
  const auto kernel = [=] {
    GM_ADDR tiling = reinterpret_cast<uint8_t*>(words.GetPhyAddr());
    REGISTER_TILING_DEFAULT(Sizes);
    REGISTER_TILING_FOR_TILINGKEY("TILING_KEY_VAR == 1", Rows);
    GET_TILING_DATA(sizes, tiling);
    GET_TILING_DATA_WITH_STRUCT(Rows, rows, tiling);
    GET_TILING_DATA_MEMBER(Sizes, columns, columns, tiling);
    out.SetValue(0, rows.rows);
    out.SetValue(1, sizes.columns[0]);
    out.SetValue(2, columns[1]);
    GET_TILING_DATA(nothing, nullptr);
  };
  EXPECT_THAT(run(kernel), Faults("reads 12 bytes of GM"));
  EXPECT_THAT(values(out), ElementsAre(10, 11, 12));
}

#define TILING_KEY_VAR 3
static_assert(TILING_KEY_IS(3) && !TILING_KEY_IS(4) && TILING_KEY_LIST(1, 3) && !TILING_KEY_LIST(1, 2));
#undef TILING_KEY_VAR

ASCENDC_TPL_ARGS_DECL(Probe, ASCENDC_TPL_DTYPE_DECL(TYPE, 10, 20),
                      ASCENDC_TPL_UINT_DECL(TILES, ASCENDC_TPL_8_BW, ASCENDC_TPL_UI_MIX, 2, 0, 2, 4, 5, 12, 8),
                      ASCENDC_TPL_BOOL_DECL(SPLITS, 0, 1), );
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DTYPE_SEL(TYPE, 10),
                                     ASCENDC_TPL_UINT_SEL(TILES, ASCENDC_TPL_UI_LIST, 1, 8),
                                     ASCENDC_TPL_BOOL_SEL(SPLITS, 0, 1), ASCENDC_TPL_TILING_STRUCT_SEL(Rows)),
                ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DTYPE_SEL(TYPE, 20),
                                     ASCENDC_TPL_UINT_SEL(TILES, ASCENDC_TPL_UI_RANGE, 1, 4, 5),
                                     ASCENDC_TPL_BOOL_SEL(SPLITS, 0)));

TEST(TemplateKeys, PackValuesAndPlaces) {
  EXPECT_EQ(GET_TPL_TILING_KEY(10, 8, true), 10 | 6 << 8 | 1 << 16);
  EXPECT_EQ(GET_TPL_TILING_KEY(20, 5, 0), 20 | 4 << 8);
  testing::internal::CaptureStderr();
  for (const uint64_t key : {GET_TPL_TILING_KEY(20, 5, 1), GET_TPL_TILING_KEY(10, 3, 0), GET_TPL_TILING_KEY(10)}) {
    EXPECT_EQ(key, ~uint64_t{0});
  }
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              AllOf(HasSubstr("allows the arguments 20, 5, 1"), HasSubstr("the value 3 of TILES is not declared"),
                    HasSubstr("1 arguments for 3 parameters")));
}
