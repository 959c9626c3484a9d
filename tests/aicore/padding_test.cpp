#include "aicore/fixture.h"

using Padding = OnCores;

TEST_F(Padding, ParametersCanBeSetByName) {
  const auto in = zeros<int32_t>(3);
  const auto out = zeros<int32_t>(16);
  EXPECT_THAT(run([=] {
                DataCopyExtParams burst(1, 12, 0, 0, 0);
                burst.rsv = 0;
                DataCopyPadExtParams<int32_t> wide;
                wide.isPad = true;
                wide.leftPadding = 2;
                wide.rightPadding = 3;
                wide.paddingValue = -7;
                DataCopyPadParams narrow;
                narrow.isPad = true;
                narrow.rightPadding = 5;
                narrow.paddingValue = 9;
                DataCopyPad(ub_at<int32_t>(0), in, burst, wide);
                DataCopyPad(ub_at<int32_t>(32), in, DataCopyParams(1, 12, 0, 0), narrow);
                DataCopy(out, ub_at<int32_t>(0), 16);
              }),
              Succeeds());
  EXPECT_THAT(values(out), ElementsAre(-7, -7, 0, 0, 0, -7, -7, -7, 0, 0, 0, 9, 9, 9, 9, 9));
}
