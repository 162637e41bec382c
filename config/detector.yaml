# Every parameter of the detector node, at its default. Copy this, and keep only what you change:
# what stays would override a preset. Written by scripts/describe_parameters.py.
/**:
  ros__parameters:
    # The name of a shipped model, or a model folder.
    model: "fqdnet-n"

    # What the detector computes in. auto takes the fastest that the model and the hardware offer.
    # Allowed: auto, int8, fp16, bf16, fp32.
    precision: "auto"

    # The width and height that the network sees, in multiples of 32. Zeros: enough for three
    # quarters of the thermal camera's resolution, up to three times the model's own pixels.
    input_size: [0, 0]

    # The least score of a detection. Allowed: 0 to 1.
    score_threshold: 0.25

    # Boxes of one class that overlap by more are taken for one object. Allowed: 0.1 to 1.
    iou_threshold: 0.6

    # Take a small shift between the cameras out of each pair, if the model is made for that.
    realign: true

    # The names of the classes to report. With none, all are.
    classes: [""]

    # The runtime. auto takes the fastest one installed. Allowed: auto, onnxruntime, openvino,
    # tensorrt, torch.
    backend: "auto"

    # Asking for cuda where there is none is an error. Allowed: auto, cpu, cuda.
    device: "auto"

    # The most CPU threads that the model may use. 0 means one a core. Allowed: 0 to 1024.
    threads: 0

    # Where thermal lies in the colour image: a calibration file or a Kalibr chain. Without one, the
    # node calibrates itself.
    calibration_file: ""

    # The colour camera's topic.
    rgb_topic: "rgb/image_raw"

    # The thermal camera's topic.
    thermal_topic: "thermal/image_raw"

    # Configure and activate at the start, and exit with an error if that fails.
    autostart: true

    # Seconds on one pair after which the worker is reported as hung. Allowed: 0.1 to 600.
    worker_timeout: 2.0

    # Nothing is published unless these cameras see. A dark, dazzled or covered colour camera does
    # not. Allowed: any, rgb, thermal, both.
    required_cameras: "any"

    # A result older than this many seconds, counted from its frame's stamp, is not published. 0
    # means no limit. Allowed: 0 to 3600.
    max_age: 1.0

    # How frames are paired: by stamp; by arrival, for broken clocks; auto, which is by stamp until
    # the stamps are plainly broken; or by the stock message_filters. Allowed: auto, stamp, arrival,
    # message_filters.
    sync.policy: "auto"

    # Seconds added to colour stamps, for pairing and age. Allowed: -4e+09 to 4e+09.
    sync.rgb_offset: 0.0

    # Seconds added to thermal stamps, for pairing and age. Allowed: -4e+09 to 4e+09.
    sync.thermal_offset: 0.0

    # The most seconds between the two frames of a pair. 0 means about one period of the faster
    # camera, and at least 0.05. Allowed: 0 to 10.
    sync.max_skew: 0.0

    # Seconds after which a silent camera is lost, and a frame goes on without a partner. A slow
    # camera gets 2.5 of its periods. Allowed: 0.01 to 60.
    sync.timeout: 0.3

    # The most frames kept for each camera. Allowed: 2 to 1000.
    sync.queue_size: 64

    # The camera is a simulator's: identical or uniform frames are never a fault.
    rgb.simulated: false

    # auto takes the raw topic if it has a publisher, and otherwise its /compressed. Allowed: auto,
    # raw, compressed.
    rgb.transport: "auto"

    # auto is reliable if every publisher on the topic is. Allowed: auto, reliable, best_effort.
    rgb.reliability: "auto"

    # The camera is a simulator's: identical or uniform frames are never a fault.
    thermal.simulated: false

    # Rows of telemetry above the picture. Allowed: 0 to 9000.
    thermal.crop_top: 0

    # Rows of telemetry below the picture. Allowed: 0 to 9000.
    thermal.crop_bottom: 0

    # Which end of the camera's scale is warm. Allowed: white_hot, black_hot.
    thermal.polarity: "white_hot"

    # The time constant, in seconds, with which thermal gain follows the scene. 0 scales each frame
    # by itself. Allowed: 0 to 60.
    thermal.smoothing: 1.0

    # auto takes the raw topic if it has a publisher, and otherwise its /compressed. Allowed: auto,
    # raw, compressed.
    thermal.transport: "auto"

    # auto is reliable if every publisher on the topic is. Allowed: auto, reliable, best_effort.
    thermal.reliability: "auto"

    # Find the calibration from the cameras' frames if there is no calibration_file, and watch for a
    # camera that has moved.
    calibration.automatic: true

    # Where a calibration that was found is kept for the next start. Empty means
    # $XDG_CACHE_HOME/rgbir_perception/calibrations.
    calibration.folder: ""

    # If calibration_file is a Kalibr chain: the metres at which the two images coincide. Allowed:
    # 0.1 to 1e+06.
    calibration.distance: 20.0
