// The fields of acl_dvpp.h's objects. Each has a setter and a getter, such as acldvppSetPicDescWidth.

UNCANNY_FIELD(dvpp, ChannelDesc, ChannelId, uint64_t, channel_id);
UNCANNY_FIELD(dvpp, ChannelDesc, Mode, uint32_t, mode);

UNCANNY_FIELD(dvpp, PicDesc, Data, void*, data);
UNCANNY_FIELD(dvpp, PicDesc, Size, uint32_t, size);
UNCANNY_FIELD(dvpp, PicDesc, Format, acldvppPixelFormat, format);
UNCANNY_FIELD(dvpp, PicDesc, Width, uint32_t, width);
UNCANNY_FIELD(dvpp, PicDesc, Height, uint32_t, height);
UNCANNY_FIELD(dvpp, PicDesc, WidthStride, uint32_t, width_stride);
UNCANNY_FIELD(dvpp, PicDesc, HeightStride, uint32_t, height_stride);
UNCANNY_FIELD(dvpp, PicDesc, RetCode, uint32_t, ret_code);

UNCANNY_FIELD(dvpp, StreamDesc, Data, void*, data);
UNCANNY_FIELD(dvpp, StreamDesc, Size, uint32_t, size);
UNCANNY_FIELD(dvpp, StreamDesc, Format, acldvppStreamFormat, format);
UNCANNY_FIELD(dvpp, StreamDesc, Timestamp, uint64_t, timestamp);
UNCANNY_FIELD(dvpp, StreamDesc, RetCode, uint32_t, ret_code);
UNCANNY_FIELD(dvpp, StreamDesc, Eos, uint8_t, eos);

UNCANNY_FIELD(dvpp, RoiConfig, Left, uint32_t, left);
UNCANNY_FIELD(dvpp, RoiConfig, Right, uint32_t, right);
UNCANNY_FIELD(dvpp, RoiConfig, Top, uint32_t, top);
UNCANNY_FIELD(dvpp, RoiConfig, Bottom, uint32_t, bottom);

UNCANNY_FIELD(dvpp, ResizeConfig, Interpolation, uint32_t, interpolation);

UNCANNY_FIELD(dvpp, JpegeConfig, Level, uint32_t, level);

UNCANNY_FIELD(dvpp, BorderConfig, BorderType, acldvppBorderType, border_type);
UNCANNY_FIELD(dvpp, BorderConfig, Top, uint32_t, top);
UNCANNY_FIELD(dvpp, BorderConfig, Bottom, uint32_t, bottom);
UNCANNY_FIELD(dvpp, BorderConfig, Left, uint32_t, left);
UNCANNY_FIELD(dvpp, BorderConfig, Right, uint32_t, right);

UNCANNY_FIELD(vdec, ChannelDesc, ChannelId, uint32_t, channel_id);
UNCANNY_FIELD(vdec, ChannelDesc, ThreadId, uint64_t, thread_id);
UNCANNY_FIELD(vdec, ChannelDesc, Callback, aclvdecCallback, callback);
UNCANNY_FIELD(vdec, ChannelDesc, EnType, acldvppStreamFormat, en_type);
UNCANNY_FIELD(vdec, ChannelDesc, OutPicFormat, acldvppPixelFormat, out_pic_format);
UNCANNY_FIELD(vdec, ChannelDesc, OutPicWidth, uint32_t, out_pic_width);
UNCANNY_FIELD(vdec, ChannelDesc, OutPicHeight, uint32_t, out_pic_height);
UNCANNY_FIELD(vdec, ChannelDesc, RefFrameNum, uint32_t, ref_frame_num);
UNCANNY_FIELD(vdec, ChannelDesc, BitDepth, uint32_t, bit_depth);
UNCANNY_FIELD(vdec, ChannelDesc, OutMode, uint32_t, out_mode);

UNCANNY_FIELD(venc, ChannelDesc, ChannelId, uint32_t, channel_id);
UNCANNY_FIELD(venc, ChannelDesc, ThreadId, uint64_t, thread_id);
UNCANNY_FIELD(venc, ChannelDesc, Callback, aclvencCallback, callback);
UNCANNY_FIELD(venc, ChannelDesc, EnType, acldvppStreamFormat, en_type);
UNCANNY_FIELD(venc, ChannelDesc, PicFormat, acldvppPixelFormat, pic_format);
UNCANNY_FIELD(venc, ChannelDesc, PicWidth, uint32_t, pic_width);
UNCANNY_FIELD(venc, ChannelDesc, PicHeight, uint32_t, pic_height);
UNCANNY_FIELD(venc, ChannelDesc, KeyFrameInterval, uint32_t, key_frame_interval);
UNCANNY_FIELD(venc, ChannelDesc, BufAddr, void*, buf_addr);
UNCANNY_FIELD(venc, ChannelDesc, BufSize, uint32_t, buf_size);
UNCANNY_FIELD(venc, ChannelDesc, RcMode, uint32_t, rc_mode);
UNCANNY_FIELD(venc, ChannelDesc, SrcRate, uint32_t, src_rate);
UNCANNY_FIELD(venc, ChannelDesc, MaxBitRate, uint32_t, max_bit_rate);

UNCANNY_FIELD(venc, FrameConfig, ForceIFrame, uint8_t, force_i_frame);
UNCANNY_FIELD(venc, FrameConfig, Eos, uint8_t, eos);
