// The rest of the runtime and of cuBLAS that PyTorch calls in the tests. None of it has to do with memory.
#include "tests/cuda/standins/idle.h"

DOES_NOTHING(__cudaRegisterFatBinaryEnd)
DOES_NOTHING(__cudaRegisterFunction)
DOES_NOTHING(__cudaRegisterVar)
DOES_NOTHING(__cudaUnregisterFatBinary)
DOES_NOTHING(__cudaPushCallConfiguration)
DOES_NOTHING(__cudaPopCallConfiguration)
DOES_NOTHING(cudaLaunchKernelExC)
DOES_NOTHING(cudaFuncSetAttribute)
DOES_NOTHING(cudaMemsetAsync)
DOES_NOTHING(cudaDeviceSynchronize)
DOES_NOTHING(cudaStreamSynchronize)
DOES_NOTHING(cudaStreamWaitEvent)
MAKES_HANDLE(cudaEventCreateWithFlags)
DOES_NOTHING(cudaEventRecord)
DOES_NOTHING(cudaEventRecordWithFlags)
DOES_NOTHING(cudaEventQuery)
DOES_NOTHING(cudaEventSynchronize)
DOES_NOTHING(cudaEventDestroy)
DOES_NOTHING(cudaThreadExchangeStreamCaptureMode)
DOES_NOTHING(cudaGraphLaunch)
DOES_NOTHING(cudaGraphDestroy)
DOES_NOTHING(cudaGraphExecDestroy)
DOES_NOTHING(cudaMemPoolSetAttribute)
DOES_NOTHING(cudaMemPoolTrimTo)
DOES_NOTHING(cudaDeviceGetGraphMemAttribute)

MAKES_HANDLE(cublasCreate_v2)
DOES_NOTHING(cublasDestroy_v2)
DOES_NOTHING(cublasSetStream_v2)
DOES_NOTHING(cublasSetWorkspace_v2)
DOES_NOTHING(cublasGetMathMode)
DOES_NOTHING(cublasSetMathMode)
DOES_NOTHING(cublasSetSmCountTarget)
DOES_NOTHING(cublasSgemmStridedBatched)
DOES_NOTHING(cublasGemmStridedBatchedEx)

PUBLIC void *__cudaRegisterFatBinary(void)
{
    static long binary;
    return &binary;
}

PUBLIC int cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    *least = 0;
    *greatest = -1;
    return 0;
}

// All memory is reported as unregistered host memory.
PUBLIC int cudaPointerGetAttributes(int *type)
{
    *type = 0;
    return 0;
}

// PyTorch and cuDNN's front end ask only for counts and versions.
PUBLIC int cudaDeviceGetAttribute(int *value)
{
    *value = 8;
    return 0;
}
