// What the files of the device's run-time support share.
#ifndef KINASE_TARGET_NVPTX_RUNTIME_DEVICE_H
#define KINASE_TARGET_NVPTX_RUNTIME_DEVICE_H

#define DEVICE __attribute__((device))
#define INLINE DEVICE __attribute__((always_inline))
#define RARE DEVICE __attribute__((noinline, cold))

using Size = __SIZE_TYPE__;

extern "C" DEVICE __attribute__((noreturn)) void __assertfail(const char *, const char *, unsigned,
                                                              const char *, Size);

static inline INLINE unsigned threadsInBlock() {
  return __nvvm_read_ptx_sreg_ntid_x() * __nvvm_read_ptx_sreg_ntid_y() *
         __nvvm_read_ptx_sreg_ntid_z();
}

static inline INLINE unsigned rankInBlock() {
  return __nvvm_read_ptx_sreg_tid_x() +
         __nvvm_read_ptx_sreg_ntid_x() *
             (__nvvm_read_ptx_sreg_tid_y() +
              __nvvm_read_ptx_sreg_ntid_y() * __nvvm_read_ptx_sreg_tid_z());
}

static inline INLINE Size rankOfBlock() {
  Size Width = __nvvm_read_ptx_sreg_nctaid_x(), Height = __nvvm_read_ptx_sreg_nctaid_y();
  return __nvvm_read_ptx_sreg_ctaid_x() +
         Width * (__nvvm_read_ptx_sreg_ctaid_y() + Height * __nvvm_read_ptx_sreg_ctaid_z());
}

#endif
