// Functions that a client must find to load at all, and that Uncanny does not implement. No header declares them.
// One that a client merely looks up stays out, since its presence would make the client choose it.
#include "api/status.h"

#define UNSUPPORTED(name)                                                                               \
  extern "C" [[gnu::visibility("default")]] int name() {                                                \
    return uncanny::api::guarded([] { uncanny::fail(uncanny::Status::unsupported, "not supported"); }); \
  }

// The same for one that gives a pointer or a size.
#define ABSENT(name)                                                                             \
  extern "C" [[gnu::visibility("default")]] void* name() {                                       \
    uncanny::api::guarded([] { uncanny::fail(uncanny::Status::unsupported, "not supported"); }); \
    return nullptr;                                                                              \
  }

// torch_npu: dumps of tensors
UNSUPPORTED(aclmdlInitDump)
UNSUPPORTED(aclmdlSetDump)
UNSUPPORTED(aclmdlFinalizeDump)

// TorchAir: queues of tensors to the host, for printing
UNSUPPORTED(acltdtDestroyChannel)
UNSUPPORTED(acltdtDestroyDataset)
UNSUPPORTED(acltdtGetDataTypeFromItem)
UNSUPPORTED(acltdtGetDimsFromItem)
UNSUPPORTED(acltdtReceiveTensor)
ABSENT(acltdtCreateChannelWithCapacity)
ABSENT(acltdtCreateDataset)
ABSENT(acltdtGetDataAddrFromItem)
ABSENT(acltdtGetDataItem)
ABSENT(acltdtGetDataSizeFromItem)
ABSENT(acltdtGetDatasetSize)
ABSENT(acltdtGetDimNumFromItem)

// TorchAir: dumps of arguments
UNSUPPORTED(aclopStartDumpArgs)
UNSUPPORTED(aclopStopDumpArgs)

// torch_npu: memory that processes share
UNSUPPORTED(aclrtMemExportToShareableHandle)
UNSUPPORTED(aclrtMemImportFromShareableHandle)
UNSUPPORTED(aclrtMemSetPidToShareableHandle)

// torch_npu: kernels that Inductor has compiled for the device, and their profiles
UNSUPPORTED(aclrtBinaryLoadFromData)
UNSUPPORTED(aclrtGetFunctionAddr)
UNSUPPORTED(rtDevBinaryRegister)
UNSUPPORTED(rtFunctionRegister)
UNSUPPORTED(rtGetC2cCtrlAddr)
UNSUPPORTED(rtKernelLaunch)
UNSUPPORTED(MsprofGetHashId)
UNSUPPORTED(MsprofRegisterCallback)
UNSUPPORTED(MsprofReportAdditionalInfo)
UNSUPPORTED(MsprofReportApi)
UNSUPPORTED(MsprofReportCompactInfo)
UNSUPPORTED(MsprofSysCycleTime)
