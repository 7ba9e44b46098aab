;; Hash tables of strings, lists and bignums, on one thread or several.
;; The environment gives PERCENT, a size, and THREADS.
(defvar *percent* (parse-integer (ext:getenv "PERCENT")))
(defvar *threads* (parse-integer (ext:getenv "THREADS")))

(defun work (count)
  (let ((table (make-hash-table :test 'equal))
        (numbers (loop for i below 100 collect (expt 7 (+ 20 i))))
        (total 0))
    (dotimes (i (* 4 count))
      (let ((key (write-to-string (mod (* i 7919) count)))
            (row (mapcar #'1+ (reverse numbers))))
        (setf (gethash key table) (subseq (append row (make-list 100)) 50 (+ 70 (mod i 40))))
        (incf total (length (copy-tree row)))))
    (list total (loop for row being the hash-values of table
                      sum (mod (reduce #'+ row :end 20) 1000003)))))

(let ((count (floor (* 200 *percent*) *threads*)))
  (print (if (= *threads* 1)
             (work count)
             (mapcar #'mp:process-join
                     (loop repeat *threads* collect (mp:process-run-function 'worker #'work count))))))
(terpri)
(ext:quit)
