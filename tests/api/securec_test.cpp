#include "securec.h"

#include <gtest/gtest.h>

#include <string>

TEST(SecureC, MemoryFunctionsStayInsideTheDestination) {
  char bytes[] = "abcdefgh";
  EXPECT_EQ(memcpy_s(bytes, 4, "XY", 2), EOK);
  EXPECT_EQ(memmove_s(bytes + 1, 4, bytes, 3), EOK);
  EXPECT_STREQ(bytes, "XXYcefgh");
  EXPECT_EQ(memset_s(bytes, 2, '-', 3), ERANGE_AND_RESET);
  EXPECT_STREQ(bytes, "--Ycefgh");
  EXPECT_EQ(memcpy_s(bytes, 2, "123", 3), ERANGE_AND_RESET);
  EXPECT_EQ(std::string(bytes, 4), std::string("\0\0Yc", 4));
  EXPECT_EQ(memcpy_s(bytes, 4, bytes + 2, 3), EOVERLAP_AND_RESET);
  EXPECT_EQ(memcpy_s(bytes, 4, nullptr, 3), EINVAL_AND_RESET);
  EXPECT_EQ(memcpy_s(nullptr, 4, bytes, 3), EINVAL);
  EXPECT_EQ(memcpy_s(bytes, 0, bytes, 0), ERANGE);
  EXPECT_STREQ(bytes + 4, "efgh");
}

TEST(SecureC, StringsFitWithTheirEndOrAreCleared) {
  char text[6];
  EXPECT_EQ(strncpy_s(text, sizeof text, "abcdefgh", 2), EOK);
  EXPECT_EQ(strncat_s(text, sizeof text, ",xyz", 1), EOK);
  EXPECT_EQ(strcat_s(text, sizeof text, "de"), EOK);
  EXPECT_STREQ(text, "ab,de");
  EXPECT_EQ(strcat_s(text, sizeof text, "f"), ERANGE_AND_RESET);
  EXPECT_STREQ(text, "");
  EXPECT_EQ(strcpy_s(text, sizeof text, "123456"), ERANGE_AND_RESET);
  EXPECT_EQ(strcpy_s(text, sizeof text, "1,345"), EOK);

  char* rest = nullptr;
  EXPECT_STREQ(strtok_s(text, ",", &rest), "1");
  EXPECT_STREQ(strtok_s(nullptr, ",", &rest), "345");
}

TEST(SecureC, PrintingFormsDifferInWhatTheyKeep) {
  char text[4];
  EXPECT_EQ(sprintf_s(text, sizeof text, "%d", 123), 3);
  EXPECT_STREQ(text, "123");
  EXPECT_EQ(sprintf_s(text, sizeof text, "%d", 1234), -1);
  EXPECT_STREQ(text, "");
  EXPECT_EQ(snprintf_s(text, sizeof text, 2, "%d", 1234), -1);
  EXPECT_STREQ(text, "12");
  EXPECT_EQ(snprintf_truncated_s(text, sizeof text, "%d", 1234), 3);
  EXPECT_STREQ(text, "123");
}
