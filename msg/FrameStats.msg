# What became of one pair of frames. Published for every pair that was processed, also when its
# result was withheld, and under the header of its detections if there were any.

std_msgs/Header header

# The cameras whose frames went to the network.
bool rgb_used
bool thermal_used
# Whether both went through it together, rather than each alone.
bool fused
# What lines the two images up:
#   none     nothing yet, so each camera is detected alone
#   refused  nothing, because calibration_file is for images of another shape
#   assumed  they have one size; the footage has not confirmed that they are aligned
#   aligned  they are aligned already
#   file     calibration_file
#   kept     a calibration from an earlier run, which the footage has not confirmed yet
#   found    a calibration that the footage has given, or confirmed
#   moved    one that the footage contradicts, as after a knock
string calibration

# Empty if a message went out on `detections`; otherwise why not: blind, required_camera,
# unmapped, too_old, time_jump or model.
string withheld
uint32 detection_count

# Durations are in seconds.
# Thermal's time minus colour's, after any offset. NaN for a frame without a partner.
float32 skew
# From the moment of the frames until the result was ready.
float32 age
# From the arrival of the first frame until processing began.
float32 wait_time
float32 decode_time
float32 detect_time

# Totals since the node was activated.
uint64 rgb_received
uint64 thermal_received
# Pairs passed over because a newer one came while the detector was busy.
uint64 dropped
# Frames that could not be decoded.
uint64 malformed
