#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

ASCENDC_TPL_ARGS_DECL(Repeat, ASCENDC_TPL_DATATYPE_DECL(T, C_DT_INT32, C_DT_INT8),
                      ASCENDC_TPL_UINT_DECL(TIMES, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 1, 2, 4, 9),
                      ASCENDC_TPL_BOOL_DECL(IS_DETERMINISTIC, 0, 1));

ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_INT32),
                                     ASCENDC_TPL_UINT_SEL(TIMES, ASCENDC_TPL_UI_LIST, 9),
                                     ASCENDC_TPL_BOOL_SEL(IS_DETERMINISTIC, 0, 1)),
                ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_INT8),
                                     ASCENDC_TPL_UINT_SEL(TIMES, ASCENDC_TPL_UI_RANGE, 1, 3, 3),
                                     ASCENDC_TPL_BOOL_SEL(IS_DETERMINISTIC, 0),
                                     ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_AIV_ONLY)));
